"""Where each of a grid row's ten elements goes. st.columns would double their number, and the time to draw them."""

CSS = """<style>
[class*="st-key-head-agents-"], [class*="st-key-row-agent-"] {
  display: grid; gap: 0 1rem; align-items: start; font-size: .92rem;
  grid-template-columns: minmax(0, 3fr) minmax(0, 2.3fr) minmax(0, 3.3fr) minmax(0, .95fr) minmax(0, 1.8fr)
    minmax(0, 1.2fr) minmax(0, 1.8fr) minmax(0, .9fr);
}
[class*="st-key-head-agents-"] { padding-bottom: .4rem; }
[class*="st-key-row-agent-"] {
  grid-template-rows: auto 1fr;
  grid-template-areas: "name word wakes runs last open next spark" "purpose why wakes runs last open next spark";
  & > * { width: auto; min-width: 0; margin: 0 !important; }
  & .wk { font-size: inherit; }
  & .wk-quiet { font-size: .85rem; }
  & [data-testid="stPageLink"], & [data-testid="stPageLink"] > * { margin: 0; }
  & [data-testid="stPageLink"] a { margin: 0; line-height: 1.45; }
  & [data-testid="stPageLink"] :is(span, p) { white-space: normal; overflow-wrap: anywhere; }
  & > :nth-child(1) { grid-area: name; }
  & > :nth-child(2) { grid-area: purpose; }
  & > :nth-child(3) { grid-area: word; margin: -.15rem 0 .2rem !important; }
  & > :nth-child(4) { grid-area: why; }
  & > :nth-child(5) { grid-area: wakes; }
  & > :nth-child(6) { grid-area: runs; }
  & > :nth-child(7) { grid-area: last; }
  & > :nth-child(8) { grid-area: open; & [data-testid="stPageLink"] p { font-size: .92rem; } }
  & > :nth-child(9) { grid-area: next; }
  & > :nth-child(10) { grid-area: spark; }
}
.wk-spark { display: flex; align-items: flex-end; gap: 1px; height: 1.4rem; }
.wk-spark i { flex: 1; height: 1px; background: currentColor; opacity: .25; }
.wk-spark i[style] { background: #0d9488; opacity: 1; }
@media (max-width: 900px) {
  [class*="st-key-head-agents-"] { display: none; }
  [class*="st-key-row-agent-"] {
    grid-template-columns: minmax(0, 1fr) 6.5rem; grid-template-rows: none; row-gap: .15rem;
    grid-template-areas: "name word" "purpose purpose" "why why" "wakes wakes" "runs runs" "last last" "next next"
      "open spark";
    & > :nth-child(3) { justify-self: end; }
    & > :is(:nth-child(6), :nth-child(7), :nth-child(8)) .wk { display: inline; margin-right: .4rem; }
    & .wk-label { display: inline; opacity: .72; }
  }
}
</style>"""
