// The API key. It lasts as long as a tab that has it, and open tabs hand it to new ones.

const KEY_ITEM = "chunkchef.key";
const LOST_ITEM = "chunkchef.lost";
const tabs = new BroadcastChannel("chunkchef.session");

export const session = {
  key: () => sessionStorage.getItem(KEY_ITEM),
  wasLost: () => sessionStorage.getItem(LOST_ITEM) !== null,
  begin(key) {
    sessionStorage.setItem(KEY_ITEM, key);
    sessionStorage.removeItem(LOST_ITEM);
    dispatchEvent(new Event("signedin"));
  },
  askOtherTabs: () => tabs.postMessage({ wanted: true }),
  signOut() {
    tabs.postMessage({ signedOut: session.key() });
    end();
  },
  // The server no longer takes the key.
  lose: () => end(true),
};

// Loading afresh also forgets the provider keys that were typed.
function end(wasLost) {
  sessionStorage.clear();
  if (wasLost) sessionStorage.setItem(LOST_ITEM, "");
  location.reload();
}

tabs.onmessage = ({ data: { wanted, offered, signedOut } }) => {
  const key = session.key();
  if (key && wanted) tabs.postMessage({ offered: key });
  if (key && signedOut === key) end();
  if (!key && offered && !session.wasLost()) session.begin(offered);
};
