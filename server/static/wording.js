// Numbers, times and reasons, as people say them.

const SEGMENTER = new Intl.Segmenter(undefined, { granularity: "word" });

const REASONS = {
  pinned: "Pinned, so always recalled",
  safety: "About your safety, so always recalled",
  instruction: "Your instruction, so always recalled",
  words: "Has some of the same words",
  meaning: "Close in meaning",
  loose: "Only loosely related",
  beside: "Next to a message that matches",
  time: "From around the time you asked about",
  gathered: "Part of the list, total or history you asked for",
  request: "May matter for what you asked for",
  overview: "You asked what is known about you",
  subject: "About the same person or thing",
  space: "Shared with you",
  relevant: "Bears on your message",
};

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
export const day = (time) => DAY.format(new Date(time));

export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "medium" });

export const listed = (names) => new Intl.ListFormat("en-GB").format(names);

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const whoSaid = (message) => `${message.role === "user" ? "You" : "The assistant"} said, ${day(message.at)}`;

export const reasonFor = (why) => REASONS[why] ?? REASONS.relevant;

/** A text's words in lower case, without those of one or two Latin letters. */
export function wordsIn(text) {
  const found = [...SEGMENTER.segment(text.toLowerCase())].filter((part) => part.isWordLike);
  return found.map((part) => part.segment).filter((word) => !/^[a-z]{1,2}$/.test(word));
}
