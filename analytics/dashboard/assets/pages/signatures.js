const trendBadge = (trend) => badge(trend, { new: "bad", returned: "bad", rising: "warn" }[trend]) ?? "–";
const failureLink = (example, row) =>
  html("a", { href: address("signature", row.signature), class: "two-lines" }, code(example || row.signature));
const noSignatures = () => empty("No failure has been seen twice", "A failure shows here once it comes back, in any run.");

pages.set("signatures", {
  tab: "Signatures",
  draw: () => [
    heading("What keeps failing", "Failures with one cause share a signature, whatever their paths, ids and times."),
    card("Signatures", !rowsOf("signatures").length ? noSignatures() : table("signatures", [
      wideColumn("Failure", "example", (example, row) => [failureLink(example, row), sub(row.projects?.slice(0, 4).join(", "))]),
      textColumn("Trend", "trend", trendBadge),
      numberColumn("Runs", "runs"),
      numberColumn("Failures", "occurrences"),
      numberColumn("Runs past it", "runs_past"),
      numberColumn("Cost", "cost_usd", (cost, row) => [money(cost), unpriced(row.unpriced_failures)]),
      numberColumn("Last seen", "last_seen", day),
    ])),
  ],
});

pages.set("signature", {
  under: "signatures",
  draw(signature = "") {
    const row = rowsOf("signatures").find((row) => row.signature === signature);
    if (!row) {
      return [heading(signature), empty("This signature is not here", "See all with ", code("checkrein report failure-signatures"), ".")];
    }
    const hit = ({ run_id, step, project, failures }) => ({ name: runLink(run_id, step), remark: project, value: failures });
    const way = ({ way_past, runs, call, run_id, step }) =>
      html("div", { class: "decision good" }, html("strong", {}, prose(way_past)), ` in ${plural(runs, "run")}`,
        note("For example ", runLink(run_id, step), call && [": ", code(call)]));
    return [
      heading(row.example || signature, "Signature ", code(signature), " ", row.trend && trendBadge(row.trend)),
      tiles(
        ["Runs", count(row.runs), `${count(row.runs_past)} got past it`],
        ["Failures", count(row.occurrences), row.untimed_failures && `${count(row.untimed_failures)} with no time`],
        ["Cost", money(row.cost_usd), row.unpriced_failures && `${plural(row.unpriced_failures, "failure")} with no price`],
        ["Last seen", day(row.last_seen), row.first_seen && `first on ${day(row.first_seen)}`],
      ),
      grid(
        card("Runs where it failed most often", barList(row.hits.map(hit), count)),
        card("What runs did just before they got past it", row.ways.length ? row.ways.map(way) : empty("No run has got past it")),
      ),
      card("Where it is most common", facts({
        Projects: row.projects?.join(", "), Models: row.models?.join(", "), Tools: row.tools?.join(", "),
      })),
    ];
  },
});
