#include "report/html/html.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>
#include <utility>

#include "core/profile/recorded.h"
#include "core/tensor/tensor.h"
#include "report/compare/json.h"
#include "report/compare/words.h"
#include "report/generation.h"
#include "report/headline.h"
#include "report/html/page.h"
#include "report/html/recording.h"
#include "report/python.h"
#include "report/recording/render.h"
#include "report/tables.h"
#include "report/text.h"

namespace opmeter {
namespace {

using opmeter::ToJson;

constexpr std::size_t kLongestName = 300;
constexpr std::size_t kLongestText = 20'000;
constexpr std::size_t kWidestLabel = 60;
constexpr std::size_t kMostKernels = 5;
constexpr std::size_t kMostListed = 40;
constexpr Style kPlain{.width = 110};

// Spells out what a browser would hide or reorder, and ends overlong text with an ellipsis.
void MakeReadable(Json& json, std::size_t longest) {
  if (json.is_structured()) {
    for (Json& part : json) MakeReadable(part, longest);
  } else if (json.is_string()) {
    auto& text = json.get_ref<std::string&>();
    if (text.size() <= longest &&
        std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
      return;
    constexpr std::size_t kMostBytesAColumn = 4;
    const bool is_cut = text.size() > kMostBytesAColumn * longest;
    text = KeepStart(Printable(text.substr(0, kMostBytesAColumn * longest)) + (is_cut ? "…" : ""),
                     longest);
  }
}

Json JsonLines(const std::string& text) {
  Json lines = Json::array();
  for (const auto line : std::views::split(text, '\n')) {
    if (!line.empty()) lines.push_back(std::string(line.begin(), line.end()));
  }
  return lines;
}

Json ToJson(const std::optional<Distribution>& all) {
  if (!all) return {};
  return {
      {"count", all->count},       {"least", all->least.count()}, {"median", all->median.count()},
      {"most", all->most.count()}, {"low", all->low.count()},     {"width", all->width.count()},
      {"bins", all->bins},         {"beyond", all->beyond}};
}

Json ToJson(const Group& group) {
  return {{"label", group.label},
          {"self", group.time.count()},
          {"device", group.device.count()},
          {"share", group.share},
          {"operators", group.operators}};
}

Json ToJson(const Breakdown& table) {
  return ListOf(table.rows, [](const Group& row) { return ToJson(row); });
}

Json ToJson(const std::vector<Branch>& tree) {
  return ListOf(tree, [](const Branch& branch) -> Json {
    if (branch.op) return {{"parent", OrNull(branch.parent)}, {"op", *branch.op}};
    return {{"parent", OrNull(branch.parent)}, {"group", ToJson(branch.group)}};
  });
}

Json ToJson(const std::vector<Operand>& operands) {
  Json list = ListOf(operands | std::views::take(kMostListed),
                     [](const Operand& one) { return one.type + " " + FormatShape(one.shape); });
  if (operands.size() > kMostListed)
    list.push_back("and " + std::to_string(operands.size() - kMostListed) + " more");
  return list;
}

Json ToJson(const SourceNode& node) { return {{"name", node.name}, {"type", node.type}}; }

Json ToJson(const OperatorDetail& op) {
  return {{"shapes", ListOf(op.shapes,
                            [](const ShapeUse& use) -> Json {
                              return {{"text", use.text},
                                      {"share", OrNull(use.share)},
                                      {"inputs", ToJson(use.inputs)},
                                      {"outputs", ToJson(use.outputs)}};
                            })},
          {"more_shapes", op.more_shapes},
          {"nodes", ListOf(op.nodes, [](const SourceNode& node) { return ToJson(node); })},
          {"more_nodes", op.more_nodes},
          {"per_call", ToJson(op.calls)},
          {"per_kernel", ToJson(op.kernels)},
          {"intensity", OrNull(op.intensity)}};
}

Json ToJson(const RunTimeline& timeline) {
  return {{"run", OrNull(timeline.run)},
          {"duration", OrNull(timeline.duration)},
          {"length", timeline.length.count()},
          {"synthetic", timeline.is_synthetic},
          {"whole", timeline.is_whole},
          {"lanes", ListOf(timeline.lanes,
                           [](const BarLane& lane) -> Json {
                             return {{"track", lane.track},
                                     {"on_device", lane.on_device},
                                     {"depth", lane.depth}};
                           })},
          {"bars", ListOf(timeline.bars,
                          [](const Bar& bar) {
                            return Json::array({bar.start.count(), bar.duration.count(), bar.lane,
                                                OrNull(bar.op), OrNull(bar.name), bar.calls});
                          })},
          {"names", timeline.names},
          {"calls", timeline.calls},
          {"merged", timeline.merged},
          {"left_out", timeline.left_out}};
}

// A page is sent to other people, whose files are in other folders. This cuts an absolute path,
// alone or after "NAME=", to its last part.
std::string WithoutFolder(const std::string& word) {
  const std::size_t equals = word.find('=');
  const std::size_t start = word.starts_with('/') || equals == word.npos ? 0 : equals + 1;
  std::filesystem::path path = word.substr(start);
  if (!path.is_absolute()) return word;
  if (!path.has_filename()) path = path.parent_path();
  const std::string name = path.filename();
  if (name.empty()) return word;
  return word.substr(0, start) + (name.starts_with('-') ? "./" : "") + name;
}

void Abridge(Activations& activations, std::size_t rows) {
  constexpr std::size_t kFewest = 50;
  rows = std::max(rows, kFewest);
  activations.live_at_peak.resize(std::min(activations.live_at_peak.size(), rows));
  // The fullest step of each stretch keeps the peak.
  const std::vector<LiveBytes> all = std::exchange(activations.over_run, {});
  const std::size_t stretch = all.size() / (2 * rows) + 1;
  for (std::size_t i = 0; i < all.size(); i += stretch) {
    activations.over_run.push_back(std::ranges::max(
        std::span(all).subspan(i, std::min(stretch, all.size() - i)), {}, &LiveBytes::bytes));
  }
}

// What --json prints, less what can grow without bound.
Json Abridged(Summary summary, const Detail& detail) {
  const std::size_t listed = detail.operators.size();
  if (summary.memory && summary.memory->profile.activations)
    Abridge(*summary.memory->profile.activations, listed);
  summary.operators.resize(listed);
  summary.layers.clear();
  summary.partitions.clear();
  summary.fallback.reset();
  const auto recorded = std::exchange(summary.recorded, nullptr);
  for (OperatorSummary& op : summary.operators) {
    op.source_nodes.clear();
    op.kernels.resize(std::min(op.kernels.size(), kMostKernels));
  }
  const std::vector<Finding> findings = summary.findings;
  for (Finding& finding : summary.findings) {
    std::erase_if(finding.operators, [&](std::size_t op) { return op >= listed; });
    std::ranges::transform(finding.command, finding.command.begin(), WithoutFolder);
  }
  Json json = ToJson(summary);
  if (recorded) json["peak_memory_bytes"] = OrNull(recorded->peak_bytes());
  for (std::size_t i = 0; i < listed; ++i) {
    const OperatorSummary& row = summary.operators[i];
    Json& op = json["operators"][i];
    op.erase("source_nodes");
    op.update(ToJson(detail.operators[i]));
    op["short_type"] = OrNull(ShortType(TypeToShow(row)));
    op["short_label"] = Width(row.label) > kWidestLabel ? row.short_label : row.label;
    op["queues_only"] = row.queues_only;
  }
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const Finding& shown = summary.findings[i];
    Json& finding = json["findings"][i];
    finding["share"] = shown.share;
    finding["more_operators"] = findings[i].operators.size() - shown.operators.size();
    finding["folders_cut"] = findings[i].command != shown.command;
  }
  MakeReadable(json["operators"], kLongestName);
  return json;
}

Json Titles(const std::string& file, const Source& source) {
  return {{"title",
           (file.empty() ? source.file : file) + (source.step ? ", " + source.step->Label() : "")},
          {"runtime", RuntimeTitle(source)},
          {"step", source.step ? Json(source.step->Label()) : Json()}};
}

// The operators that are alike in each of the model's repeated blocks.
Json FoldsOf(const Summary& summary, std::size_t listed) {
  Json folds = Json::array();
  for (const FoldedLayer& layer : summary.layers) {
    std::vector<std::size_t> members = layer.members;
    std::erase_if(members, [&](std::size_t op) { return op >= listed; });
    if (members.size() < 2) continue;
    folds.push_back(
        {{"label", Width(layer.sum.label) > kWidestLabel ? layer.short_label : layer.sum.label},
         {"members", members},
         {"odd", layer.odd ? Json(layer.odd->row) : Json()}});
  }
  return folds;
}

Json PhaseFigures(const Summary& summary) {
  const std::optional<Step>& step = summary.source.step;
  if (!step || !step->context) return {};
  const Generation figures = summary.generation.value_or(Generation());
  return {{"name", NameOf(step->phase)},
          {"context", *step->context},
          {"tokens_per_second", OrNull(figures.tokens_per_second)},
          {"attention_share", OrNull(figures.attention_share)},
          {"cache_bytes", step->cache ? Json(step->cache->bytes) : Json()}};
}

Json WayToOperators(const Summary& summary) {
  if (!summary.is_recording() || summary.generation || !summary.operators.empty())
    return Json::array();
  std::string text = RenderWayToOperators(summary);
  const std::string model = Printable(ShellWord(summary.source.model));
  if (const std::size_t at = text.find(model); at != text.npos)
    text.replace(at, model.size(), Printable(ShellWord(WithoutFolder(summary.source.model))));
  return JsonLines(text);
}

Json ToJson(const Summary& summary, const Detail& detail) {
  Json json = {
      {"whole", summary.whole.count()},
      {"device", OrNull(summary.device)},
      {"unattributed_share", summary.unattributed_share},
      {"p90_is_sure", !summary.spread || summary.spread->p90_is_sure},
      {"p99_is_sure", !summary.spread || summary.spread->p99_is_sure},
      {"latency", ToJson(detail.latency)},
      {"series", ListOf(detail.series,
                        [](const Stretch& one) {
                          return Json::array({one.first, one.runs, one.least.count(),
                                              one.median.count(), one.most.count()});
                        })},
      {"folds", FoldsOf(summary, detail.operators.size())},
      {"phase", PhaseFigures(summary)},
      {"traffic",
       summary.recorded && !summary.generation ? TrafficFigures(*summary.recorded) : Json()},
      {"others", ToJson(detail.others)},
      {"families", ToJson(detail.families)},
      {"backends", ToJson(detail.backends)},
      {"scopes", ToJson(detail.scopes)},
      {"types", ToJson(detail.types)},
      {"timeline", detail.timeline ? ToJson(*detail.timeline) : Json()},
      {"partitions", JsonLines(PhaseRow(summary, kPlain) + RenderPartitions(summary, kPlain))},
      {"recording", summary.recorded && !summary.generation
                        ? JsonLines(RenderRecorded(*summary.recorded, kPlain))
                        : Json()}};
  json.update(Titles(FileTitle(summary.source), summary.source));
  MakeReadable(json, kLongestName);
  json["failures"] = summary.recorded ? FailureFigures(*summary.recorded) : Json();
  json["way_to_operators"] = WayToOperators(summary);
  json["summary"] = Abridged(summary, detail);
  return json;
}

std::string AsItIs(std::string_view text) { return std::string(text); }

Json SideOf(const OperatorGroup& group, std::size_t side) {
  const auto first = [](const auto& rows) { return rows | std::views::take(kMostListed); };
  return {{"operators", group.names[side].size()},
          {"names", ListOf(first(group.names[side]), AsItIs)},
          {"node_count", group.nodes[side].size()},
          {"nodes",
           ListOf(first(group.nodes[side]), [](const SourceNode& node) { return ToJson(node); })},
          {"shapes", ListOf(first(group.shapes[side]), AsItIs)},
          {"by_process", ListOf(group.by_process[side], [](Nanos time) { return time.count(); })}};
}

Json Rest(const ShownGroups& shown) {
  return {{"groups", shown.others}, {"delta", shown.rest.delta().count()}};
}

Json LayerFigures(const LayerError& layer) {
  Json json = {{"node", layer.node},
               {"lost_db", layer.lost_db()},
               {"sqnr_db", OrNull(Decibels(layer.noise))},
               {"a_ns", layer.times[0].count()},
               {"b_ns", layer.times[1].count()}};
  MakeReadable(json, kLongestName);
  return json;
}

// Keeps the largest changes, and of each side's live tensors only those that the changes name.
void Abridge(MemoryChange& change, std::size_t rows) {
  change.tensors.resize(std::min(change.tensors.size(), rows));
  std::set<std::string_view> names;
  for (const TensorChange& one : change.tensors) names.insert(one.tensor);
  for (MemorySummary& side : change.sides) {
    std::optional<Activations>& activations = side.profile.activations;
    if (!activations) continue;
    activations->over_run.clear();
    std::erase_if(activations->live_at_peak,
                  [&](const LiveTensor& one) { return !names.contains(one.tensor); });
  }
}

Json GatesOf(const Comparison& all, const ComparisonView& view) {
  const auto gate = [](Gate result, const std::string& sentence) -> Json {
    return {{"result", NameOf(result)}, {"sentence", sentence}};
  };
  const std::optional<double> time = view.gate;
  const std::optional<double> memory = view.memory_gate;
  return {{"time", time ? gate(CheckGate(all, *time), GateSentence(all, *time)) : Json()},
          {"memory", memory ? gate(CheckMemoryGate(all, *memory), MemoryGateSentence(all, *memory))
                            : Json()}};
}

Json ToJson(const Comparison& all, const PageContent& content) {
  constexpr std::size_t kFewestSteps = 14;
  constexpr std::size_t kMostTensors = 200;
  const ShownGroups listed = ChooseGroups(all.groups, content.most_groups);
  const ShownGroups steps = ChooseGroups(
      all.groups,
      std::min({std::max(content.view.top, kFewestSteps), kMostListed, content.most_groups}));
  Comparison abridged = all;
  abridged.groups.clear();
  abridged.layers.clear();
  abridged.mix.reset();
  abridged.outputs.reset();
  abridged.layer_errors.reset();
  const std::size_t tensors = all.memory ? all.memory->tensors.size() : 0;
  const std::size_t most_tensors = std::min(content.most_groups, kMostTensors);
  if (abridged.memory) Abridge(*abridged.memory, most_tensors);
  const std::vector<LayerError> layers = all.layer_errors.value_or(std::vector<LayerError>());
  for (const OperatorGroup* group : listed.rows) abridged.groups.push_back(*group);

  Json comparison = ToJson(abridged, content.view);
  for (std::size_t i = 0; i < listed.rows.size(); ++i) {
    Json& group = comparison["groups"][i];
    for (const char* key : {"a", "b", "a_nodes", "b_nodes", "a_types", "b_types"}) group.erase(key);
    group["what"] = DescribeGroup(*listed.rows[i], AsItIs);
    group["sides"] = Json::array({SideOf(*listed.rows[i], 0), SideOf(*listed.rows[i], 1)});
  }
  MakeReadable(comparison["groups"], kLongestName);
  if (all.advice) {
    comparison["quantisation"].erase("nodes_to_exclude");
    for (std::size_t i = 0; i < all.advice->exclusions.size(); ++i)
      comparison["quantisation"]["slower"][i]["why"] = Describe(all.advice->exclusions[i].cause);
  }
  const auto files = FileTitles(all.sides[0].source, all.sides[1].source);
  return {{"comparison", std::move(comparison)},
          {"sides", Json::array({Titles(files[0], all.sides[0].source),
                                 Titles(files[1], all.sides[1].source)})},
          {"conclusion", Conclusion(all)},
          {"evidence", Evidence(all)},
          {"gates", GatesOf(all, content.view)},
          {"more_tensors", tensors - std::min(tensors, most_tensors)},
          {"figures", ListOf(FigureRows(all),
                             [](const FigureRow& row) {
                               return Json::array({row.label, row.values[0], row.values[1]});
                             })},
          {"outputs", all.outputs ? Json(DescribeOutputs(*all.outputs, AsItIs)) : Json::array()},
          {"layers", ListOf(layers | std::views::take(content.most_groups), LayerFigures)},
          {"more_layers", layers.size() - std::min(layers.size(), content.most_groups)},
          {"mix", DescribeMix(all, AsItIs)},
          {"steps", ListOf(steps.rows,
                           [&](const OperatorGroup* step) {
                             return std::ranges::find(listed.rows, step) - listed.rows.begin();
                           })},
          {"after_steps", Rest(steps)},
          {"unlisted", Rest(listed)}};
}

Json StepsOf(const Optimisation& result) {
  // StepRows lists the attempts, and then the settings that were tried.
  std::vector<const Trial*> trials;
  for (const Attempt& attempt : result.attempts) trials.push_back(&attempt.trial);
  if (result.tuning) {
    for (const Trial& trial : result.tuning->trials) trials.push_back(&trial);
  }
  Json steps = Json::array();
  for (const StepRow& row : StepRows(result)) {
    Json ratios = Json::array();
    for (const Ratio& ratio : trials[steps.size()]->ratios) {
      ratios.push_back({{"text", row.ratios[ratios.size()]},
                        {"estimate", ratio.estimate},
                        {"low", OrNull(ratio.low)},
                        {"high", OrNull(ratio.high)}});
    }
    steps.push_back(
        {{"name", row.name}, {"ratios", ratios}, {"kept", row.is_kept}, {"notes", row.notes}});
  }
  return steps;
}

Json ToJson(const Optimisation& result) {
  const bool is_tuned = result.tuning && !result.tuning->winner.empty();
  return {{"title", FileTitle(result.start.source)},
          {"conclusion", Conclusion(result)},
          {"steps", StepsOf(result)},
          {"outcome",
           ListOf(OutcomeRows(result),
                  [](const OutcomeRow& row) { return Json::array({row.label, row.items}); })},
          {"code", is_tuned ? Json(result.tuning->code) : Json::array()},
          {"warnings", ToJson(result.start.warnings)}};
}

}  // namespace

std::string RenderHtml(const PageContent& content) {
  const bool has_recordings = std::ranges::any_of(content.summaries, &Summary::is_recording);
  Json data = {
      {"comparisons",
       ListOf(content.comparisons, [&](const Comparison& one) { return ToJson(one, content); })},
      {"optimisation", content.optimisation == nullptr ? Json() : ToJson(*content.optimisation)},
      {"profiles", Json::array()},
      {"more_profiles", content.summaries.size() - content.details.size()},
      {"processes", JsonLines(has_recordings ? RenderProcesses(content.summaries, kPlain) : "")}};
  for (std::size_t i = 0; i < content.details.size(); ++i) {
    // What a recording holds of no model is in its processes' lines.
    if (const auto& recorded = content.summaries[i].recorded; recorded && recorded->model == 0)
      continue;
    Json profile = ToJson(content.summaries[i], content.details[i]);
    profile["side"] =
        content.comparisons.empty() ? Json() : Json(i < content.first_of_b ? "A" : "B");
    data["profiles"].push_back(std::move(profile));
  }
  MakeReadable(data, kLongestText);
  // It is to be pasted, so it is never cut.
  for (std::size_t i = 0; i < content.comparisons.size(); ++i) {
    const std::optional<QuantisationAdvice>& advice = content.comparisons[i].advice;
    data["comparisons"][i]["exclude"] = advice ? Json(PythonList(NodesToExclude(*advice))) : Json();
  }

  std::string page(kPageStart);
  // Without a "<", nothing in the data can end its element or open a comment.
  for (const char byte :
       data.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace)) {
    if (byte == '<') {
      page += "\\u003c";
    } else {
      page += byte;
    }
  }
  return page.append(kPageEnd);
}

}  // namespace opmeter
