import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { Annotation, type Text } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useEffectEvent, useImperativeHandle, useRef, type Ref } from "react";
import type { Problem } from "./checking";

export type EditorHandle = { goTo: (line: number) => void };

const FROM_OUTSIDE = Annotation.define<boolean>();

const COLOURS = HighlightStyle.define([
  { tag: tags.definition(tags.propertyName), color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const THEME = EditorView.theme({
  "&": { maxHeight: "max(280px, 56dvh)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "inherit" },
  ".cm-content": { minHeight: "200px", caretColor: "var(--text)" },
  // A wrapped line must not look like a new key.
  ".cm-line": { paddingLeft: "calc(6px + 6ch)", textIndent: "-6ch" },
  ".cm-gutters": { border: "none", background: "var(--sunken)", color: "var(--muted)" },
  ".cm-activeLineGutter": { background: "var(--line)", color: "var(--text)" },
  ".cm-tooltip": { border: "1px solid var(--line-strong)", background: "var(--surface)", maxWidth: "80vw" },
  ".cm-specialChar": { color: "var(--danger)" },
});

// Left to type over a selection, Chromium copies its colours into a style attribute, which the content security
// policy forbids.
const TYPING_OVER = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || data === null || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

type Props = {
  source: string;
  problems: Problem[];
  describedBy: string;
  onChange: (source: string) => void;
  ref: Ref<EditorHandle>;
};

/** The YAML editor. Tab leaves it, as it leaves any field; Ctrl+] and Ctrl+[ indent. */
export function Editor({ source, problems, describedBy, onChange, ref }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const typed = useEffectEvent(onChange);
  const firstSource = useEffectEvent(() => source);

  useEffect(() => {
    const editor = new EditorView({
      parent: box.current!,
      doc: firstSource(),
      extensions: [
        // The content security policy admits a style element only with the hub's nonce.
        EditorView.cspNonce.of(document.getElementById("style-nonce")?.nonce ?? ""),
        EditorView.contentAttributes.of({
          "aria-label": "Policy",
          "aria-describedby": describedBy,
          tabindex: "0",
        }),
        EditorView.lineWrapping,
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((change) => change.annotation(FROM_OUTSIDE)))
            typed(state.doc.toString());
        }),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        TYPING_OVER,
        history(),
        lineNumbers(),
        lintGutter(),
        highlightActiveLineGutter(),
        highlightSpecialChars({ addSpecialChars: /[\u00a0\u202a-\u202c\u2060\u2068]/ }),
        yaml(),
        syntaxHighlighting(COLOURS),
        THEME,
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [describedBy]);

  useEffect(() => {
    const { doc } = view.current!.state;
    if (doc.toString() === source) return;
    view.current!.dispatch({
      changes: { from: 0, to: doc.length, insert: source },
      annotations: FROM_OUTSIDE.of(true),
    });
  }, [source]);

  useEffect(() => {
    const { state } = view.current!;
    const marks = problems.map(({ line, message, severity }) => ({
      ...textOf(state.doc, line),
      message,
      severity,
    }));
    view.current!.dispatch(setDiagnostics(state, marks));
  }, [problems]);

  useImperativeHandle(ref, () => ({
    goTo(line) {
      const { from } = textOf(view.current!.state.doc, line);
      view.current!.focus();
      view.current!.dispatch({
        selection: { anchor: from },
        effects: EditorView.scrollIntoView(from, { y: "center" }),
      });
    },
  }));

  return <div ref={box} className="policy-editor" />;
}

/** A line without its indentation. The hub may name the one after the last, for a text that ends too soon. */
function textOf(doc: Text, line: number) {
  const { to, text } = doc.line(Math.max(1, Math.min(line, doc.lines)));
  return { from: to - text.trimStart().length, to };
}
