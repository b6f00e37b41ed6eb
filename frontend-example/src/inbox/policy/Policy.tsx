import { useState } from "react";
import { PolicyInForceDocument, type PolicyVersionFragment } from "../api/generated";
import { useLiveQuery } from "../api/requests";
import type { Place } from "../settings/place";
import { Loaded } from "../ui/states";
import { Drafting } from "./Drafting";
import { Limits } from "./Limits";
import "./policy.css";
import { Versions } from "./Versions";

export default function Policy({ workspace }: Place) {
  const { slug } = workspace;
  const read = useLiveQuery(PolicyInForceDocument, { slug });
  // A version that was saved here shows at once, and not only after the next read.
  const [saved, setSaved] = useState<PolicyVersionFragment>();

  return (
    <Loaded read={read}>
      {({ workspace: { policy: found } }) => {
        const policy = saved && saved.version > (found?.version ?? 0) ? saved : found;
        return (
          <>
            <Drafting workspace={workspace} policy={policy} onSaved={setSaved} />
            {policy && <Limits slug={slug} />}
            {policy && <Versions workspace={workspace} policy={policy} onSaved={setSaved} />}
          </>
        );
      }}
    </Loaded>
  );
}
