package org.opmeter;

import java.io.File;
import java.util.Objects;

/** The process's recorder. It is thread-safe. */
public final class Recorder {
  private Recorder() {}

  /** Starts recording 4 MiB into a folder, a file that ends in .opr, or with null into memory. */
  public static void start(File target) {
    start(target, 0);
  }

  /** The same, with from 1 MiB to 256 MiB. */
  public static void start(File target, long bytes) {
    Native.start(target == null ? null : Utf8.of(target), bytes);
  }

  /** Marks the file as closed. */
  public static void stop() {
    Native.stop();
  }

  /** Returns the file, or null if there is none. */
  public static File file() {
    String path = Utf8.text(Native.path());
    return path == null ? null : new File(path);
  }

  /** Writes a copy of the recording as it is now. */
  public static void save(File copy) {
    Native.save(Utf8.of(copy));
  }

  /** Begins one of the app's own stages. Totals go by name. */
  public static Span span(String name) {
    return span(name, 0, 0);
  }

  /** The same, with two numbers that are kept with it. */
  public static Span span(String name, long metadata1, long metadata2) {
    return new Span(
        Native.begin(Utf8.of(Objects.requireNonNull(name, "name")), metadata1, metadata2));
  }

  /** A stage that has begun. Any thread may close it, and closing it again does nothing. */
  public static final class Span implements AutoCloseable {
    private final long event;

    private Span(long event) {
      this.event = event;
    }

    @Override
    public void close() {
      Native.end(event);
    }
  }
}
