// The review view.
export function show() {}
