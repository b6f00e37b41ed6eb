import { lazy } from "../ui/lazy";
import { Source } from "./Source";

type Props = { label: string; text: string };

function Uncoloured({ label, text }: Props) {
  return <Source label={label} spans={[{ text }]} />;
}

const Coloured = lazy(() => import("./Coloured"), Uncoloured);
const Patch = lazy(() => import("./Patch"), Uncoloured);

/** A command, a query or a file. It is whole before its colours have loaded, and if they never do. */
export function Code({ language, ...props }: Props & { language?: string }) {
  if (language === "patch") return <Patch {...props} />;
  return language ? <Coloured {...props} language={language} /> : <Uncoloured {...props} />;
}
