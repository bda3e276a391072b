package org.opmeter;

import ai.onnxruntime.OnnxTensorLike;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * An ONNX Runtime session whose runs are recorded. It uses only the runtime's public API, which
 * cannot profile single runs: so the first few are profiled, and all are timed. Runs may be made on
 * several threads at once.
 */
public final class InstrumentedSession implements AutoCloseable {
  /** Any way to run a session. */
  public interface Call<T> {
    /** Runs it once. */
    T on(OrtSession session) throws OrtException;
  }

  private final ReadWriteLock closing = new ReentrantReadWriteLock();
  private final OrtSession session;
  private final List<String> inputNames;
  private long hook;

  private InstrumentedSession(OrtSession session, long hook) {
    this.session = session;
    this.inputNames = new ArrayList<>(session.getInputNames());
    this.hook = hook;
  }

  /**
   * In place of {@code environment.createSession}. With {@code profile} the options' own profiling
   * is replaced for this session, and left off; without, runs are only timed.
   */
  public static InstrumentedSession create(
      OrtEnvironment environment, String path, OrtSession.SessionOptions options, boolean profile)
      throws OrtException {
    return load(environment, Objects.requireNonNull(path, "path"), null, options, profile);
  }

  /** The same for a model in memory. Its name is for the reports. */
  public static InstrumentedSession create(
      OrtEnvironment environment,
      String name,
      byte[] model,
      OrtSession.SessionOptions options,
      boolean profile)
      throws OrtException {
    return load(environment, name, Objects.requireNonNull(model, "model"), options, profile);
  }

  private static InstrumentedSession load(
      OrtEnvironment environment,
      String path,
      byte[] model,
      OrtSession.SessionOptions options,
      boolean profile)
      throws OrtException {
    long[] hook = new long[1];
    String prefix =
        Utf8.text(
            Native.openSession(
                Utf8.of(path), model, profile, Utf8.of(environment.getVersion()), hook));
    OrtSession session;
    try {
      if (!prefix.isEmpty()) {
        options.enableProfiling(prefix);
      }
      try {
        session =
            model == null
                ? environment.createSession(path, options)
                : environment.createSession(model, options);
      } finally {
        if (!prefix.isEmpty()) {
          options.disableProfiling();
        }
      }
    } catch (OrtException | RuntimeException error) {
      Native.created(hook[0], typeOf(error), codeOf(error), messageOf(error));
      Native.closeSession(hook[0]);
      throw error;
    }
    Native.created(hook[0], null, 0, null);
    return new InstrumentedSession(session, hook[0]);
  }

  /** Returns the runtime's own session. Runs that are made on it directly are not recorded. */
  public OrtSession session() {
    return session;
  }

  /** As {@code OrtSession.run}. */
  public OrtSession.Result run(Map<String, ? extends OnnxTensorLike> inputs) throws OrtException {
    return run(inputs, own -> own.run(inputs));
  }

  /** Records any other way to run. The inputs are only for their shapes. */
  public <T> T run(Map<String, ? extends OnnxTensorLike> inputs, Call<T> call) throws OrtException {
    closing.readLock().lock();
    try {
      if (hook == 0) {
        throw new IllegalStateException("this session is closed");
      }
      long run = Native.beginRun(hook, shapeOf(inputs));
      Throwable failure = null;
      try {
        return call.on(session);
      } catch (OrtException | RuntimeException | Error error) {
        failure = error;
        throw error;
      } finally {
        if (Native.endRun(run, typeOf(failure), codeOf(failure), messageOf(failure))) {
          collect();
        }
      }
    } finally {
      closing.readLock().unlock();
    }
  }

  /** Waits for the runs that are under way. Closing again does nothing. */
  @Override
  public void close() throws OrtException {
    closing.writeLock().lock();
    long own = hook;
    hook = 0;
    try {
      if (own != 0) {
        session.close();
      }
    } finally {
      Native.closeSession(own);
      closing.writeLock().unlock();
    }
  }

  private void collect() {
    try {
      session.endProfiling();
    } catch (OrtException error) {
      return; // The app's run has worked, and the profile is read at the close.
    }
    Native.collect(hook);
  }

  private byte[] shapeOf(Map<String, ? extends OnnxTensorLike> inputs) {
    StringBuilder text = new StringBuilder();
    for (String name : inputNames) {
      OnnxTensorLike input = inputs.get(name);
      if (input == null) {
        continue;
      }
      long[] sizes = input.getInfo().getShape();
      text.append(text.length() == 0 ? "" : ", ").append(sizes.length == 0 ? "scalar" : "");
      for (int i = 0; i < sizes.length; i++) {
        text.append(i == 0 ? "" : "x").append(sizes[i]);
      }
    }
    return Utf8.of(text.toString());
  }

  private static byte[] typeOf(Throwable error) {
    if (error instanceof OrtException) {
      return Utf8.of(((OrtException) error).getCode().name().substring("ORT_".length()));
    }
    return error == null ? null : Utf8.of(error.getClass().getSimpleName());
  }

  /** The enumeration starts with Java's own code, -1. */
  private static int codeOf(Throwable error) {
    return error instanceof OrtException ? ((OrtException) error).getCode().ordinal() - 1 : 0;
  }

  private static byte[] messageOf(Throwable error) {
    return error == null ? null : Utf8.of(String.valueOf(error.getMessage()));
  }
}
