/** How rjsf's objects and arrays are drawn. */
import type {
  ArrayFieldItemTemplateProps,
  ArrayFieldTemplateProps,
  ObjectFieldTemplateProps,
} from "@rjsf/utils";
import { ArrowDown, ArrowUp, Plus, X } from "lucide-react";
import type { MouseEvent } from "react";
import { flushSync } from "react-dom";
import { Plain } from "../ui/Plain";
import { focusFirstControl } from "./focus";
import { slotIn } from "./slots";

function ObjectFieldTemplate({ properties }: ObjectFieldTemplateProps) {
  return <>{properties.map(({ content }) => content)}</>;
}

function ArrayFieldTemplate({ items, canAdd, onAddClick, title }: ArrayFieldTemplateProps) {
  function add(event: MouseEvent<HTMLButtonElement>) {
    const list = event.currentTarget.parentElement!;
    flushSync(() => onAddClick(event));
    focusFirstControl(list.children[items.length]);
  }
  return (
    <div className="form-rows">
      {items}
      {canAdd && (
        <button type="button" className="form-add" onClick={add}>
          <Plus />
          <span>
            Add to <Plain>{title}</Plain>
          </span>
        </button>
      )}
    </div>
  );
}

function ArrayFieldItemTemplate({
  children,
  buttonsProps,
  uiSchema,
  parentUiSchema,
}: ArrayFieldItemTemplateProps) {
  const { index, totalItems, hasMoveUp, hasMoveDown, onMoveUpItem, onMoveDownItem, onRemoveItem } =
    buttonsProps;
  const { label } = slotIn(uiSchema);
  // In a tuple each place has a rule of its own, so nothing may take another's place.
  const { placed, least } = parentUiSchema!["ui:places"] as { placed: number; least: number };
  const free = index >= placed;
  const buttons = [
    [hasMoveUp && index > placed, `Move ${label} up`, ArrowUp, onMoveUpItem],
    [hasMoveDown && free, `Move ${label} down`, ArrowDown, onMoveDownItem],
    [free || (index === totalItems - 1 && index >= least), `Remove ${label}`, X, onRemoveItem],
  ] as const;

  return (
    <div className="form-row">
      {children}
      <div className="form-row-buttons">
        {buttons.map(
          ([shown, name, Icon, onClick]) =>
            shown && (
              <button
                key={Icon.displayName} // Its name changes as the row moves, and it must keep the focus.

                type="button"
                className="quiet icon"
                aria-label={name}
                title={name}
                onClick={onClick}
              >
                <Icon />
              </button>
            ),
        )}
      </div>
    </div>
  );
}

export const TEMPLATES = { ObjectFieldTemplate, ArrayFieldTemplate, ArrayFieldItemTemplate };
