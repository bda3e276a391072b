package org.opmeter;

import java.util.Objects;

/**
 * Sums the statistics of TensorFlow's runs. It stands in for TensorFlow's class of this name, and
 * is thread-safe.
 */
public class RunStats implements AutoCloseable {
  private long steps = NativeAnalysis.openSteps();

  /** Starts with no runs. */
  public RunStats() {}

  /** Returns the serialized RunOptions that ask for a full trace. */
  public static byte[] runOptions() {
    return new byte[] {0x08, 0x03};
  }

  /**
   * Adds a serialized RunMetadata. One with no step stats is ignored.
   *
   * @throws IllegalArgumentException if the bytes do not parse; no total changes
   */
  public synchronized void add(byte[] runMetadata) {
    try {
      NativeAnalysis.addStep(open(), Objects.requireNonNull(runMetadata, "runMetadata"));
    } catch (OpmeterException error) {
      throw new IllegalArgumentException(error.getMessage(), error);
    }
  }

  /** Returns TensorFlow's text: the top ten nodes, the node types, and the totals. */
  public synchronized String summary() {
    return Utf8.text(NativeAnalysis.summariseSteps(open()));
  }

  @Override
  public synchronized void close() {
    NativeAnalysis.closeSteps(steps);
    steps = 0;
  }

  private long open() {
    if (steps == 0) {
      throw new IllegalStateException("this RunStats is closed");
    }
    return steps;
  }
}
