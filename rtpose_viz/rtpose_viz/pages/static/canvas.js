// Small steps of drawing on a 2D canvas.

export const FONT = "system-ui, sans-serif";
const themeColours = {};

// Gives the canvas as many pixels as it covers, and clears it. The context that is returned counts in CSS pixels.
export function clearedContext(canvas) {
  const ratio = window.devicePixelRatio;
  const width = Math.round(canvas.clientWidth * ratio);
  const height = Math.round(canvas.clientHeight * ratio);
  if (canvas.width !== width || canvas.height !== height) {
    canvas.width = width;
    canvas.height = height;
  }
  const context = canvas.getContext("2d");
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  context.lineCap = "round";
  context.lineJoin = "round";
  return context;
}

// A colour of theme.css, such as "--radar". It is remembered, since asking makes the browser work out all styles.
export function themeColour(name) {
  themeColours[name] ||= getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  return themeColours[name];
}

// Adds a line through these pixels to the path. It has a gap wherever a pixel is null.
export function traceLine(context, pixels) {
  let isJoined = false;
  for (const pixel of pixels) {
    if (pixel && isJoined) context.lineTo(pixel[0], pixel[1]);
    else if (pixel) context.moveTo(pixel[0], pixel[1]);
    isJoined = pixel !== null;
  }
}

export function traceDisc(context, pixel, radius) {
  context.moveTo(pixel[0] + radius, pixel[1]);
  context.arc(pixel[0], pixel[1], radius, 0, 2 * Math.PI);
}
