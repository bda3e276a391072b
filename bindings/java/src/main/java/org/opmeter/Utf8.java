package org.opmeter;

import java.io.File;
import java.nio.charset.StandardCharsets;

/** Texts cross JNI in this form. */
final class Utf8 {
  private Utf8() {}

  static byte[] of(String text) {
    return text == null ? null : text.getBytes(StandardCharsets.UTF_8);
  }

  static byte[] of(File file) {
    if (file.getPath().indexOf('\0') >= 0) {
      throw new IllegalArgumentException("a path has a null character");
    }
    return of(file.getPath());
  }

  static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
  }
}
