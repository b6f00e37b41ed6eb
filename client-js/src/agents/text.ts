// Text that the hub accepts, whatever values went into it.

export const HALF_A_PAIR = /\p{Surrogate}/gu;

/** The hub counts code points. */
export function storable(text: string, mostCharacters: number): string {
  const characters = Array.from(text.slice(0, 2 * mostCharacters + 1));
  const cut =
    characters.length > mostCharacters ? [...characters.slice(0, mostCharacters - 1), "…"] : characters;
  return cut.join("").replaceAll("\0", " ").replace(HALF_A_PAIR, "\uFFFD");
}
