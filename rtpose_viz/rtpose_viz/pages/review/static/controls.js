// The buttons and their keys. A command is { group, name, keys, hint, repeatable }.

const KEY_LABELS = { Delete: "Del", Escape: "Esc" };

// A click calls `onCommand(command)`.
export function showButtons(container, commands, onCommand) {
  container.replaceChildren();
  const rows = {};
  for (const command of commands) {
    if (!rows[command.group]) {
      rows[command.group] = element("div", "");
      rows[command.group].className = "buttons";
      container.append(element("h2", command.group), rows[command.group]);
    }
    const button = element("button", `${command.name} `);
    button.append(element("kbd", KEY_LABELS[command.keys[0]] ?? command.keys[0]));
    button.title = command.hint;
    button.dataset.command = command.name;
    button.addEventListener("click", (event) => {
      const isDoubleClick = event.detail > 1;
      if (command.repeatable || !isDoubleClick) onCommand(command);
    });
    rows[command.group].append(button);
  }
}

// A key with Ctrl or Alt is another key, so that Ctrl+R reloads the page and rejects nothing. Cmd counts as Ctrl.
export function keyName(event) {
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  if (event.altKey) return `Alt+${key}`;
  if (event.ctrlKey || event.metaKey) return event.shiftKey ? `Ctrl+Shift+${key}` : `Ctrl+${key}`;
  return key;
}

// Its text is never read as HTML.
export function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}
