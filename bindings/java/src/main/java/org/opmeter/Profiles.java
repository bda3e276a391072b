package org.opmeter;

import java.io.File;

/** What the command makes of profile files, recordings, and folders of either. */
public final class Profiles {
  private Profiles() {}

  /** Returns the text of {@code opmeter show}. */
  public static String show(File profile) {
    return Utf8.text(NativeAnalysis.show(Utf8.of(profile), false));
  }

  /** Returns the same as JSON. */
  public static String showJson(File profile) {
    return Utf8.text(NativeAnalysis.show(Utf8.of(profile), true));
  }

  /** Returns the text of {@code opmeter compare}. */
  public static String compare(File a, File b) {
    return Utf8.text(NativeAnalysis.compare(Utf8.of(a), Utf8.of(b), false));
  }

  /** Returns the same as JSON. */
  public static String compareJson(File a, File b) {
    return Utf8.text(NativeAnalysis.compare(Utf8.of(a), Utf8.of(b), true));
  }
}
