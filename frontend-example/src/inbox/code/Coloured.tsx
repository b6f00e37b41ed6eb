import bash from "highlight.js/lib/languages/bash";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import { useMemo } from "react";
import { Source } from "./Source";
import type { Span } from "./spans";

// Some of the patterns take time by the square of a line's length.
const LONG_LINE = /^.{1000}/m;

const lowlight = createLowlight({ bash, go, ini, java, json, python, rust, sql, typescript, yaml });
lowlight.registerAlias({ typescript: ["js", "jsx", "mjs", "cjs", "javascript"] });

type Tree = ReturnType<typeof lowlight.highlight>["children"];

/** `language` is a name or a file's extension. */
export default function Coloured(props: { label: string; text: string; language: string }) {
  const { label, text, language } = props;
  const spans = useMemo(
    () =>
      lowlight.registered(language) && !LONG_LINE.test(text)
        ? spansOf(lowlight.highlight(language, text).children)
        : [{ text }],
    [text, language],
  );
  return <Source label={label} spans={spans} />;
}

function spansOf(tree: Tree, tone?: string): Span[] {
  return tree.flatMap((node) => {
    if (node.type === "element") return spansOf(node.children, (node.properties.className as string[])[0]);
    return node.type === "text" ? { text: node.value, tone } : [];
  });
}
