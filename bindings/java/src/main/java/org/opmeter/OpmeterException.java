package org.opmeter;

/** A failure of opmeter's. Its message names the cause. */
public final class OpmeterException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String type;

  OpmeterException(byte[] type, byte[] message) {
    super(Utf8.text(message));
    this.type = Utf8.text(type);
  }

  /** Returns its kind, such as {@code BAD_INPUT} or {@code NOT_FOUND}. */
  public String type() {
    return type;
  }
}
