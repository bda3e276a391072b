package org.opmeter;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class RecorderTest {
  private static final String MODEL = System.getenv("OPMETER_CACHE") + "/models/magika.onnx";

  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final OrtEnvironment environment = OrtEnvironment.getEnvironment();

  @After
  public void stop() {
    Recorder.stop();
  }

  private static void assertHolds(String text, String... parts) {
    for (String part : parts) {
      assertTrue(part + " is not in " + text, text.contains(part));
    }
  }

  private Map<String, OnnxTensor> inputs(int size) throws OrtException {
    return Map.of("bytes", OnnxTensor.createTensor(environment, new int[1][size]));
  }

  @Test
  public void aSessionIsTimedProfiledAndToldOf() throws Exception {
    Recorder.start(folder.newFolder("é😀"));
    List<String> events = new ArrayList<>();
    List<String> lines = new ArrayList<>();
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    try (Telemetry names = Telemetry.listen((event, json) -> events.add(event), false);
        Telemetry all = Telemetry.listen((event, json) -> lines.add(json), true);
        InstrumentedSession session =
            InstrumentedSession.create(environment, MODEL, options, true);
        OrtSession plain = environment.createSession(MODEL, options)) {
      for (int i = 0; i < 10; i++) {
        try (Recorder.Span span = Recorder.span("décode😀")) {
          assertArrayEquals(
              (float[][]) plain.run(inputs(2048)).get(0).getValue(),
              (float[][]) session.run(inputs(2048)).get(0).getValue());
        }
      }
      assertThrows(OrtException.class, () -> session.run(inputs(3)));
      assertHolds(
          Profiles.show(Recorder.file()),
          "Java",
          "ONNX Runtime 1.21.0",
          "6 of 11 used",
          "4 sampled",
          "10 runs: 1x2048",
          "Conv",
          "×10 décode😀",
          "INVALID_ARGUMENT ×1");
    }
    assertEquals(
        List.of(
            "process",
            "language",
            "session_starting",
            "session_created",
            "error",
            "runs",
            "session_closed"),
        events);
    assertHolds(
        String.join("\n", lines), "\"runtime_code\":2,", "\"hash\":\"xxh64:", "evaluation_stop");
    assertHolds(Profiles.compareJson(Recorder.file(), Recorder.file()), "descriptive");
  }

  @Test
  public void aModelInMemoryMayOnlyBeTimed() throws Exception {
    Recorder.start(null);
    assertNull(Recorder.file());
    InstrumentedSession session =
        InstrumentedSession.create(
            environment,
            "named",
            Files.readAllBytes(Path.of(MODEL)),
            new OrtSession.SessionOptions(),
            false);
    session.run(inputs(2048));
    session.close();
    session.close();
    assertThrows(IllegalStateException.class, () -> session.run(inputs(2048)));
    File copy = new File(folder.getRoot(), "copy.opr");
    Recorder.save(copy);
    assertHolds(Profiles.show(copy), "named", "1 of 1 used", "only timed");
    assertHolds(Profiles.showJson(copy), "memory");
  }

  @Test
  public void failuresSayWhy() {
    File absent = new File(folder.getRoot(), "absent é");
    assertHolds(
        assertThrows(OpmeterException.class, () -> Profiles.show(absent)).getMessage(), "absent é");
    assertEquals(
        "BAD_INPUT", assertThrows(OpmeterException.class, () -> Recorder.start(absent)).type());
    Recorder.start(folder.getRoot());
    // What a listener throws is printed, and would look like a failure of this test.
    PrintStream stderr = System.err;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setErr(new PrintStream(printed, true));
    try (Telemetry rude =
        Telemetry.listen(
            (event, json) -> {
              if (event.equals("error")) {
                throw new IllegalStateException("this is dropped");
              }
            },
            false)) {
      assertThrows(
          OrtException.class,
          () ->
              InstrumentedSession.create(
                  environment, "absent.onnx", new OrtSession.SessionOptions(), true));
    } finally {
      System.setErr(stderr);
    }
    assertHolds(printed.toString(), "IllegalStateException: this is dropped");
    assertHolds(Profiles.show(Recorder.file()), "NO_SUCHFILE ×1");
  }
}
