// Talks to `rtpose review`. One question is on its way at a time, so edits arrive in the order that they were made.

const IDLE_ASK_MS = 1000;
const SLOW_ANSWER_MS = 4000;
const STOPPED =
  "rtpose review has stopped, so nothing can be edited. Every edit that this page showed as done is saved. " +
  "Start the command again, and the page goes on.";
const SLOW = "rtpose review does not answer. Your last edit may not be saved yet. Look at its terminal.";

export class Connection {
  // The latest of each part that the server has sent: setup, timeline and frame.
  parts = {};
  #waiting = [];
  #isAsking = false;
  #timer = null;
  #onAnswer;

  // `onAnswer(answer, question)` may be async. An answer with `trouble` says why the page cannot work at all.
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  get isBehind() {
    return this.#waiting.length > 0;
  }

  ask(question) {
    this.#waiting.push(question);
    if (!this.#isAsking) this.#askAll();
  }

  // For a pointer that moves faster than the answers come. It replaces a waiting question of the same kind.
  askLatest(question) {
    const last = this.#waiting.at(-1);
    if (last && !last.drop && last.command === question.command) this.#waiting.pop();
    this.ask(question);
  }

  async #askAll() {
    this.#isAsking = true;
    clearTimeout(this.#timer);
    while (this.#waiting.length > 0) {
      const question = this.#waiting.shift();
      const answer = await this.#send(question);
      // Keys that were typed ahead counted on this one's success.
      if (answer.trouble || (answer.failure && !question.drag)) this.#waiting = [];
      try {
        await this.#onAnswer(answer, question);
      } catch (error) {
        this.#waiting = [];
        const trouble = `This page has failed (${error.message}). Your edits are saved; load it again.`;
        this.#onAnswer({ trouble }, {});
      }
    }
    this.#isAsking = false;
    this.#timer = setTimeout(() => this.ask({}), IDLE_ASK_MS);
  }

  async #send(question) {
    const held = Object.fromEntries(Object.entries(this.parts).map(([name, part]) => [name, part.key]));
    const slowTimer = setTimeout(() => this.#onAnswer({ trouble: SLOW }, question), SLOW_ANSWER_MS);
    try {
      const response = await fetch("ask", { method: "POST", body: JSON.stringify({ ...question, held }) });
      if (response.ok) return await response.json();
      const text = await response.text();
      const isCommand = question.command || question.drop;
      return isCommand ? { failure: `Not done: ${text}.` } : { trouble: `rtpose review has failed: ${text}.` };
    } catch {
      return { trouble: STOPPED };
    } finally {
      clearTimeout(slowTimer);
    }
  }
}
