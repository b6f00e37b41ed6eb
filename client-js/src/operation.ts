/** A GraphQL document's text. A plain string fits, and so does GraphQL Code Generator's typed string. */
export interface Operation<Data = unknown, Variables = Record<string, unknown>> {
  toString(): string;
  /** Never set. It carries the types. */
  __apiType?: (variables: Variables) => Data;
}
