package org.opmeter;

/** libopmeter. An error's type is null where there is none. */
final class Native {
  static {
    Libraries.load("opmeter_jni");
  }

  private Native() {}

  /** Its caller needs this class's library. */
  static void load() {}

  static native void start(byte[] path, long size);

  static native void stop();

  static native byte[] path();

  static native void save(byte[] path);

  static native long begin(byte[] name, long metadata1, long metadata2);

  static native void end(long event);

  static native long listen(Telemetry telemetry, boolean evaluations);

  static native void stopListening(long handle);

  static native byte[] openSession(
      byte[] path, byte[] model, boolean samples, byte[] version, long[] result);

  static native void created(long session, byte[] type, int code, byte[] message);

  static native long beginRun(long session, byte[] shape);

  static native boolean endRun(long run, byte[] type, int code, byte[] message);

  static native void collect(long session);

  static native void closeSession(long session);
}
