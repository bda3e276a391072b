#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "core/profile/profile.h"
#include "core/tensor/scale.h"
#include "runtimes/session.h"
#include "runtimes/taps.h"
#include "runtimes/workshop.h"

namespace opmeter {

// How the desk reads a runtime's models. A function or a text that is not needed is left out.
struct ModelReader {
  std::string_view help;        // What the help calls the models, for example by their extensions.
  std::string_view extensions;  // For IsIn. Such a file counts as a model even if it is unreadable.
  bool (*recognises)(std::string_view bytes);
  Result<Model> (*read)(std::string_view bytes);
  std::string_view graph_in_folder;  // Where a model is a folder, the name of the file to read.
  std::span<const std::string_view> rest_of_folder;  // What else in that folder the runtime loads.
  Status (*refuse_by_path)(const std::filesystem::path& path) = nullptr;
  // Of the quantised inputs and outputs.
  Scales (*scales)(std::string_view bytes, const Options& options) = nullptr;
  // The model's file, in a folder that an exporter wrote. Empty for any other folder.
  std::filesystem::path (*file_in_folder)(const std::filesystem::path& folder) = nullptr;
  // Adds what the files beside the model say.
  void (*look_beside)(Model& model, const std::filesystem::path& path) = nullptr;
  // For a runtime whose sessions cannot tokenise.
  Result<std::vector<std::int32_t>> (*tokenise)(const std::filesystem::path& model,
                                                const std::string& text) = nullptr;
};

// A chain of operators that do next to nothing, with one input: a float of shape [1].
struct IdleModel {
  std::string bytes;
  SessionConfig config;  // Under which every operator runs.
};

// The settings of `tune`'s winner.
struct Winner {
  Options options;  // With secrets masked.
  int threads = 0;  // 0 if unknown.
  BackendFacts backend;
};

// A table in the layout of the runtime's own tool, for `show --style`.
struct OwnTable {
  std::string_view name;
  Result<std::string> (*render)(std::span<const Profile> profiles, std::vector<Warning>& warnings);
  std::string_view if_warmup_is_given;  // A warning.
};

// A runtime's part of the desk. Each runtime defines `kDriver` in its namespace.
struct Driver {
  const RuntimeInfo& info;
  std::string_view format;  // Of its profiles.
  ModelReader models;

  // Fills in what its session needs. The options have been checked against the runtime's list.
  Status (*prepare)(SessionConfig& config, const Model& model, const RuntimeLocation& location,
                    std::vector<Warning>& warnings);
  // Links operators to the model's nodes. `executed` is the graph that the session saved, or null.
  void (*link)(Profile& profile, const Model& model, const Graph* executed);
  // Lines of Python that load a model with the winner's settings.
  std::vector<std::string> (*code)(const Winner& winner);

  // The rest may be left out.

  // For a runtime whose profiler adds to an operator's time.
  IdleModel (*idle_model)(const Options& options, int operators) = nullptr;
  // An error of loading or of a first run, with its remedy, if it is not the fault of the inputs.
  std::optional<Status> (*explain)(const Status& error, const Options& options) = nullptr;
  // Switches off what would hide operators from the profiler, and says whether the session can save
  // the graph that it runs.
  bool (*prepare_profiling)(Options& options) = nullptr;
  // Whether an operator on this backend, other than the CPU, was left over by the one asked for.
  bool (*is_fallback)(std::string_view backend, std::string_view asked) = nullptr;
  // For a runtime whose sessions give events, and not files.
  Result<Profile> (*profile_of_events)(const std::vector<TracedRun>& runs) = nullptr;
  std::string_view recorded;  // Which programs `record` sees it in, as a message says that.
  std::span<const OwnTable> tables;
  bool only_generates = false;  // Its sessions take only the inputs in runtimes/steps.h.
  const Tapper* tapper = nullptr;
  Result<std::unique_ptr<Workshop>> (*open_workshop)(const std::filesystem::path& path,
                                                     const Model& model) = nullptr;
  // The tensors that the first run of a linked profile read and wrote. Without it, the session is
  // asked.
  Result<std::vector<FlowStep>> (*flow)(Profile& profile, const Model& model,
                                        const Graph* executed) = nullptr;
};

// In the order of table.def.
std::span<const Driver* const> Drivers();
// The name is a runtime's, as that of a Model or a SessionConfig is.
const Driver& DriverOf(std::string_view runtime);

// The drivers' texts that are not empty, with the separator between them.
std::string JoinOverDrivers(std::string_view separator, auto text_of) {
  std::string all;
  for (const Driver* driver : Drivers()) {
    if (const std::string_view text = text_of(*driver); !text.empty())
      all.append(all.empty() ? "" : separator).append(text);
  }
  return all;
}

}  // namespace opmeter
