import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.util.Arrays;
import java.util.Map;

/** Runs a model with an input x of Nx64, and prints the results. It knows nothing of opmeter. */
public final class JavaApp {
  public static void main(String[] arguments) throws Exception {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (OrtSession session = environment.createSession(arguments[0])) {
      for (int i = 0; i < 10; i++) {
        float[][] x = new float[2][64];
        Arrays.fill(x[0], i);
        OrtSession.Result result =
            session.run(Map.of("x", OnnxTensor.createTensor(environment, x)));
        System.out.println(((float[][]) result.get(0).getValue())[0][0]);
      }
    }
  }
}
