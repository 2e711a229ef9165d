// What the page holds at the moment. At most one of `row`, `flag` and `term` is open.

export const view = {
  release: null,
  progress: null,
  revision: null, // of the review, as far as the page has caught up with it
  tab: null,
  video: null,
  row: null,
  flag: null,
  term: null,
  place: 0, // which of the term's sentences plays
  marks: [], // the search, as patterns
};

export const openItem = () => view.row ?? view.flag ?? view.term;
