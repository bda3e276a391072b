package org.opmeter;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.Test;

public class RunStatsTest {
  private static final Path SAMPLES = Path.of(System.getProperty("fixtures"), "tensorflow");

  private static byte[] step(int number) throws IOException {
    return Files.readAllBytes(SAMPLES.resolve("conv.step" + number + ".runmetadata.pb"));
  }

  private static byte[] field(int number, byte[] content) {
    byte[] bytes = new byte[content.length + 2];
    bytes[0] = (byte) (number << 3 | 2);
    bytes[1] = (byte) content.length;
    System.arraycopy(content, 0, bytes, 2, content.length);
    return bytes;
  }

  @Test
  public void givesTensorFlowsText() throws IOException {
    try (RunStats stats = new RunStats()) {
      assertTrue(stats.summary().endsWith("count=0\nMemory (bytes): count=0\n0 nodes observed\n"));
      for (int i = 0; i < 5; i++) {
        byte[] bytes = step(i);
        stats.add(bytes);
        assertArrayEquals(step(i), bytes);
        assertEquals(stats.summary(), stats.summary());
      }
      assertEquals(
          Files.readString(SAMPLES.resolve("conv.statsummarizer.top10.txt")), stats.summary());
    }
  }

  @Test
  public void whatIsBadOrEmptyChangesNothing() throws IOException {
    try (RunStats stats = new RunStats()) {
      byte[] whole = step(0);
      stats.add(whole);
      String before = stats.summary();
      assertThrows(
          IllegalArgumentException.class, () -> stats.add(Arrays.copyOf(whole, whole.length / 2)));
      assertThrows(IllegalArgumentException.class, () -> stats.add(new byte[] {-1}));
      assertThrows(NullPointerException.class, () -> stats.add(null));
      stats.add(new byte[0]);
      stats.add(field(1, new byte[0]));
      stats.add(field(3, new byte[0]));
      assertEquals(before, stats.summary());
    }
  }

  @Test
  public void namesOutsideAsciiSurvive() {
    try (RunStats stats = new RunStats()) {
      stats.add(
          field(1, field(1, field(2, field(1, "couche/é層😀".getBytes(StandardCharsets.UTF_8))))));
      assertTrue(stats.summary(), stats.summary().contains("\tcouche/é層😀\n"));
    }
  }

  @Test
  public void threadsShareOne() throws IOException {
    byte[] bytes = step(1);
    try (RunStats stats = new RunStats()) {
      Thread[] threads = new Thread[4];
      Arrays.setAll(
          threads,
          i ->
              new Thread(
                  () ->
                      IntStream.range(0, 50)
                          .forEach(
                              j -> {
                                stats.add(bytes);
                                stats.summary();
                              })));
      Arrays.stream(threads).forEach(Thread::start);
      while (Arrays.stream(threads).anyMatch(Thread::isAlive)) {
        stats.summary();
      }
      assertTrue(stats.summary().contains("Timings (microseconds): count=200 "));
    }
  }

  @Test
  public void closingEndsIt() {
    RunStats stats = new RunStats();
    stats.close();
    stats.close();
    assertThrows(IllegalStateException.class, stats::summary);
    assertThrows(IllegalStateException.class, () -> stats.add(new byte[0]));
    RunStats.runOptions()[0] = 0;
    assertArrayEquals(new byte[] {8, 3}, RunStats.runOptions());
  }
}
