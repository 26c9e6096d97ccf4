// Numbers, times and the API's messages, as people write them.

const MIB = 1024 * 1024;

export const number = (value) => Number(value).toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
export const time = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
// A message may start with a file's name, which must stay as it is.
export const capital = (text) => text.replace(/^[a-z](?=[a-z]*( |$))/, (letter) => letter.toUpperCase());

export const size = (bytes) =>
  bytes < MIB ? `${number(Math.ceil(bytes / 1024))} KB` : `${number((bytes / MIB).toFixed(1))} MB`;

// One invoice costs a fraction of a cent, which must not read as free.
export function dollars(amount) {
  const digits = amount > 0 && amount < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return amount.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

export const sentence = (message) =>
  capital(message.replace(/\b(\d[\d,]{3,}) bytes\b/g, (_, digits) => size(digits.replaceAll(",", ""))));
