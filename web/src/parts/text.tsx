import { useRef, useState } from "preact/hooks";

// A path says most at its end, so it is the start that gives way.
export function Tail({ text }: { text: string }) {
  return (
    <span class="tail">
      <bdi dir="ltr">{text}</bdi>
    </span>
  );
}

export function Copyable({ text }: { text: string }) {
  const code = useRef<HTMLElement>(null);
  const [label, setLabel] = useState("Copy");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setLabel("Copied");
    } catch {
      // A page that is framed, or served without TLS, has no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setLabel("Selected");
    }
  };
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <button type="button" class="plain" onClick={copy} onBlur={() => setLabel("Copy")}>
        {label}
      </button>
    </div>
  );
}
