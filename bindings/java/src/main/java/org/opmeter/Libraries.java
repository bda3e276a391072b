package org.opmeter;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Scanner;

/** Loads a JNI library from the jar, or else from where the system keeps an app's libraries. */
final class Libraries {
  private Libraries() {}

  static void load(String name) {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    String folder = "native/" + system + "-" + System.getProperty("os.arch") + "/";
    // Android says that it is Linux.
    boolean isAndroid = "Dalvik".equals(System.getProperty("java.vm.name"));
    try (InputStream list = Libraries.class.getResourceAsStream(folder + name + ".txt")) {
      if (list == null || isAndroid) {
        System.loadLibrary(name);
      } else {
        Unpacker.load(name, folder, list);
      }
    } catch (IOException error) {
      throw (LinkageError)
          new UnsatisfiedLinkError("cannot unpack " + name + ": " + error).initCause(error);
    }
  }

  /** Apart, so that Android never links it. */
  private static final class Unpacker {
    static void load(String name, String folder, InputStream list) throws IOException {
      Path target = Files.createTempDirectory("opmeter");
      List<Path> files = new ArrayList<>();
      try (Scanner lines = new Scanner(list, "UTF-8")) {
        while (lines.hasNext()) {
          String file = lines.next();
          files.add(target.resolve(file));
          try (InputStream content = Libraries.class.getResourceAsStream(folder + file)) {
            Files.copy(content, target.resolve(file));
          }
        }
        System.load(target.resolve(System.mapLibraryName(name)).toAbsolutePath().toString());
      } finally {
        files.add(target);
        for (Path file : files) {
          Files.deleteIfExists(file);
        }
      }
    }
  }
}
