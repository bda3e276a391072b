package org.opmeter;

/** libopmeter_analysis. */
final class NativeAnalysis {
  static {
    Native.load();
    Libraries.load("opmeter_analysis_jni");
  }

  private NativeAnalysis() {}

  static native byte[] show(byte[] path, boolean asJson);

  static native byte[] compare(byte[] a, byte[] b, boolean asJson);

  static native long openSteps();

  static native void addStep(long steps, byte[] metadata);

  static native byte[] summariseSteps(long steps);

  static native void closeSteps(long steps);
}
