/** Groups and lists. rjsf gets a schema for one level at a time, in which every value is an entry. */
import { toFieldPathId, type FieldProps, type RJSFSchema } from "@rjsf/utils";
import { useMemo } from "react";
import { blankRow, fieldKey, type Content, type Entry } from "./entries";
import { remembered, type Group, type List } from "./rules";
import { labelsOf, slotIn, slotted, type Slot } from "./slots";

type Props<Kind> = { field: FieldProps; shape: Kind & { id: string }; content: Content };

const NO_ROWS: Entry[] = [];

export function GroupFields({ field, shape, content }: Props<Group>) {
  const { ObjectField } = field.registry.fields;
  const { editing } = slotIn(field.uiSchema);
  const namesText = JSON.stringify(content.names ?? []); // rjsf copies all the data at each change.
  const schemas = useMemo(
    () => groupSchemas(shape, JSON.parse(namesText), editing),
    [shape, namesText, editing],
  );
  const fieldPathId = usePathId(field, shape.id, "fields");
  const { others } = shape;
  const added = useMemo(() => others && { ruleAt: others, placed: 0, least: 0 }, [others]);

  return (
    <>
      {ObjectField && (
        <ObjectField {...field} {...schemas} fieldPathId={fieldPathId} formData={content.fields} />
      )}
      {added && <Rows field={field} id={shape.id} list={added} rows={content.rows} position="named row" />}
    </>
  );
}

function groupSchemas(group: Group, names: string[], editing: boolean) {
  const labels = labelsOf(group, names, editing);
  const byKey = <Value,>(make: (name: string, index: number) => Value) =>
    Object.fromEntries(names.map((name, index) => [fieldKey(index), make(name, index)]));
  return {
    schema: { type: "object", properties: byKey(() => ({})) } satisfies RJSFSchema,
    uiSchema: byKey((name, index) => {
      const position = group.required.has(name) ? "required" : "optional";
      return slotted({ rule: group.ruleOf(name), label: labels[index]!, position, editing });
    }),
  };
}

export function ListRows({ field, shape, content }: Props<List>) {
  return <Rows field={field} id={shape.id} list={shape} rows={content.rows} position="row" />;
}

function Rows(props: {
  field: FieldProps;
  id: string;
  list: Omit<List, "kind">;
  rows?: Entry[];
  position: Slot["position"];
}) {
  const { field, id, list, rows = NO_ROWS, position } = props;
  const { ArrayField } = field.registry.fields;
  const { label, editing } = slotIn(field.uiSchema);
  const fieldPathId = usePathId(field, id, "rows");

  // rjsf adds a row by copying the `default`. Given a `type`, it would drop the empty objects in that.
  const blank = JSON.stringify(blankRow(list.ruleAt(rows.length), rows.at(-1)));
  const schema = useMemo(
    (): RJSFSchema => ({
      type: "array",
      title: label,
      maxItems: list.most,
      items: { default: JSON.parse(blank) },
    }),
    [label, list, blank],
  );
  const uiSchema = useMemo(() => {
    const items = remembered((index: number) => {
      const rule = list.ruleAt(index);
      const title = !editing && index < list.placed && rule.title;
      return slotted({
        rule,
        label: title || `${label} ${index + 1}`,
        position,
        editing,
        repeated: index > list.placed,
      });
    });
    return {
      items: (_: unknown, index: number) => items(index),
      "ui:orderable": position === "row",
      "ui:places": { placed: list.placed, least: list.least },
    };
  }, [list, label, position, editing]);

  return ArrayField && <ArrayField {...field} {...{ schema, uiSchema, fieldPathId }} formData={rows} />;
}

function usePathId({ fieldPathId, registry }: FieldProps, shape: string, part: "fields" | "rows") {
  const { globalFormOptions } = registry;
  return useMemo(
    () => toFieldPathId(part, globalFormOptions, [...fieldPathId.path, "contents", shape]),
    [fieldPathId, globalFormOptions, shape, part],
  );
}
