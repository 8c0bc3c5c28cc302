// Light or dark, as the system has it or as the user picks.
import { picker } from "./dom";

const THEMES = ["Auto", "Light", "Dark"];

/** Also applies the theme to `root`. `changed` gets the name that was picked. */
export function themePicker(
  root: HTMLElement,
  changed?: (theme: string) => void,
  first = "Auto",
): HTMLElement {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let theme = THEMES.includes(first) ? first : "Auto";
  const applyTheme = (): void => {
    root.classList.toggle("jv-dark", theme === "Auto" ? system.matches : theme === "Dark");
    changed?.(theme);
  };
  system.addEventListener("change", applyTheme);
  const themes = picker("Theme", THEMES, THEMES.indexOf(theme), (position) => {
    theme = THEMES[position] ?? theme;
    applyTheme();
  });
  root.classList.add("jv");
  applyTheme();
  return themes;
}
