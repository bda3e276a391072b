package org.opmeter;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/** Gives a listener each event of the process's telemetry, until it is closed. */
public final class Telemetry implements AutoCloseable {
  /** It is called on the thread where the event happens. What it throws is printed and dropped. */
  public interface Listener {
    /** Takes an event's name, such as {@code session_created}, and all of it as a JSON object. */
    void onEvent(String event, String json);
  }

  private final Listener listener;
  private final AtomicLong handle = new AtomicLong();

  private Telemetry(Listener listener) {
    this.listener = Objects.requireNonNull(listener, "listener");
  }

  /** Starts listening; with {@code evaluations}, to the start and stop of every run too. */
  public static Telemetry listen(Listener listener, boolean evaluations) {
    Telemetry telemetry = new Telemetry(listener);
    telemetry.handle.set(Native.listen(telemetry, evaluations));
    return telemetry;
  }

  /** Returns when no other thread is in the listener. */
  @Override
  public void close() {
    long own = handle.getAndSet(0);
    if (own != 0) {
      Native.stopListening(own);
    }
  }

  /** Native code calls this. A line starts with its event. */
  void take(byte[] line) {
    String json = Utf8.text(line);
    try {
      listener.onEvent(json.split("\"", 5)[3], json);
    } catch (Throwable thrown) {
      thrown.printStackTrace();
    }
  }
}
