#include "analysis/groups.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include "analysis/operator_times.h"

namespace opmeter {
namespace {

using Groups = std::map<std::string, Group>;

Group GroupOf(const OperatorSummary& op, double part = 1) {
  using std::chrono::round;
  return {"", round<Nanos>(op.self * part), op.share * part, 1,
          round<Nanos>(op.device.value_or(Nanos(0)) * part)};
}

void Add(Group& group, const Group& more) {
  group.time += more.time;
  group.share += more.share;
  group.operators += more.operators;
  group.device += more.device;
}

using Weight = std::pair<Nanos, Nanos>;

Breakdown Largest(Grouping by, std::vector<Group> rows, std::size_t top, Clock clock) {
  std::ranges::stable_sort(rows, std::greater(),
                           [&](const Group& row) { return row.WeightOn(clock); });
  Breakdown table{by};
  for (Group& row : rows) {
    if (table.rows.size() < top) {
      table.rows.push_back(std::move(row));
    } else {
      Add(table.others, row);
    }
  }
  return table;
}

std::vector<Group> Labelled(const Groups& groups) {
  std::vector<Group> rows;
  for (const auto& [label, group] : groups) rows.emplace_back(group).label = label;
  return rows;
}

std::string BackendLabel(const OperatorSummary& op, Clock clock) {
  if (op.backend.empty()) return "(unknown)";
  return op.queues_only && clock == Clock::kHost ? op.backend + " (queueing only)" : op.backend;
}

std::string LabelOf(const OperatorSummary& op, Grouping by, Clock clock) {
  if (by == Grouping::kFamily) return std::string(op.family);
  if (by == Grouping::kBackend) return BackendLabel(op, clock);
  return op.apparent_type.empty() ? "(unknown)" : op.apparent_type;
}

// Without the model, an operator's own name is the best guide to its module.
std::string ScopeOf(const OperatorSummary& op, bool has_model) {
  if (op.link == Link::kInserted) return "(inserted by the runtime)";
  if (has_model && !op.scope) return "(not linked)";
  std::string_view name = op.name;
  if (name.ends_with("Fusion/")) name = name.substr(0, name.rfind('/', name.size() - 2));
  const std::size_t slash = name.rfind('/');
  return op.scope.value_or(std::string(name.substr(0, slash == name.npos ? 0 : slash)));
}

// Every path that leads to a scope, holding all that is below it.
class ScopeTree {
 public:
  explicit ScopeTree(const Summary& summary) : clock_(summary.clock) {
    for (const OperatorSummary& op : summary.operators) {
      std::vector<std::string> scopes = ScopesOf(op, summary);
      if (scopes.empty()) scopes = {"(top level)"};
      std::size_t branch = 0;
      for (const std::string& scope : scopes) {
        const auto [child, is_new] =
            branches_[branch].children.try_emplace(scope, branches_.size());
        branch = child->second;
        if (is_new) branches_.push_back({.group = {child->first}});
        Add(branches_[branch].group, GroupOf(op));
      }
    }
  }

  // The `top` largest branches, each under its parent.
  Breakdown Largest(std::size_t top) {
    std::multimap<Weight, std::size_t, std::greater<>> open;
    const auto offer_children = [&](std::size_t branch) {
      for (const std::size_t child : Children(branch))
        open.emplace(branches_[child].group.WeightOn(clock_), child);
    };
    offer_children(0);
    for (std::size_t count = 0; count < top && !open.empty(); ++count) {
      const std::size_t branch = open.extract(open.begin()).mapped();
      branches_[branch].shown = true;
      offer_children(branch);
    }
    Breakdown table{Grouping::kScope};
    List(0, 0, table);
    return table;
  }

 private:
  struct Branch {
    Group group;
    std::map<std::string, std::size_t> children;
    bool shown = false;
  };

  // By falling time. A branch that holds just one other stands for it.
  std::vector<std::size_t> Children(std::size_t parent) const {
    std::vector<std::size_t> children;
    for (std::size_t child : std::views::values(branches_[parent].children)) {
      while (branches_[child].children.size() == 1) {
        const std::size_t only = branches_[child].children.begin()->second;
        if (branches_[only].group.operators != branches_[child].group.operators) break;
        child = only;
      }
      children.push_back(child);
    }
    std::ranges::stable_sort(children, std::greater(), [&](std::size_t child) {
      return branches_[child].group.WeightOn(clock_);
    });
    return children;
  }

  void List(std::size_t parent, int depth, Breakdown& table) const {
    for (const std::size_t child : Children(parent)) {
      const Group& group = branches_[child].group;
      if (branches_[child].shown) {
        table.rows.emplace_back(group).depth = depth;
        List(child, depth + 1, table);
      } else if (depth == 0) {
        Add(table.others, group);
      }
    }
  }

  Clock clock_;
  std::vector<Branch> branches_{1};  // The first is the root.
};

}  // namespace

std::vector<std::string> ScopesOf(const OperatorSummary& op, const Summary& summary) {
  // Deeper paths are cut, so that a name of nothing but slashes cannot make a tree huge.
  constexpr std::size_t kDeepest = 32;
  const std::string scope = ScopeOf(op, summary.linked_share.has_value());
  std::vector<std::string> scopes;
  for (std::size_t end = 0; end < scope.size() && scopes.size() < kDeepest;) {
    end = scope.find('/', scope.find_first_not_of('/', end));
    scopes.push_back(scope.substr(0, end));
  }
  return scopes;
}

Breakdown GroupOperators(const Summary& summary, const TableRequest& request) {
  if (request.by == Grouping::kScope) return ScopeTree(summary).Largest(request.top);
  std::vector<Group> rows;
  if (request.by == Grouping::kLayer) {
    std::ranges::transform(summary.layers, std::back_inserter(rows), &FoldedLayer::sum);
    return Largest(request.by, std::move(rows), request.top, summary.clock);
  }
  Groups groups;
  for (const OperatorSummary& op : summary.operators) {
    if (request.by == Grouping::kOperator || request.by == Grouping::kRoofline) {
      rows.emplace_back(GroupOf(op)).label = op.name;
    } else if (request.by == Grouping::kFamily && op.device > Nanos(0) && !op.kernels.empty()) {
      std::map<std::string_view, double> parts;
      for (const KernelTime& kernel : op.kernels)
        parts[kernel.family] += MeanNanos(kernel.time) / op.TimeOn(Clock::kDevice);
      for (const auto& [family, part] : parts) Add(groups[std::string(family)], GroupOf(op, part));
    } else {
      Add(groups[LabelOf(op, request.by, summary.clock)], GroupOf(op));
    }
  }
  return Largest(request.by, rows.empty() ? Labelled(groups) : std::move(rows), request.top,
                 summary.clock);
}

Breakdown GroupByShape(const Summary& summary, const Profile& profile,
                       const std::vector<RunId>& runs, std::size_t top) {
  const auto shares = ShapeShares(profile, runs);
  Groups groups;
  for (const OperatorSummary& op : summary.operators) {
    if (shares[op.id].empty()) Add(groups[op.apparent_type + " (unknown)"], GroupOf(op));
    for (const auto& [shape, part] : shares[op.id]) {
      const std::string inputs = shape == kNo<ShapeId> ? "(unknown)" : profile.shapes[shape];
      Add(groups[op.type + " " + inputs], GroupOf(op, part));
    }
  }
  return Largest(Grouping::kShape, Labelled(groups), top, summary.clock);
}

}  // namespace opmeter
