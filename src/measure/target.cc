#include "measure/target.h"

#include <algorithm>
#include <deque>

#include "base/hash.h"
#include "base/os_children.h"
#include "core/io/file.h"
#include "core/io/subprocess.h"

namespace opmeter {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Result<std::shared_ptr<Target>> Target::Connect(std::string_view place) {
  constexpr std::string_view kExec = "exec:";
  const std::string context = place.empty() ? "opmeter's agent" : "--on " + std::string(place);
  if (!place.empty() && !place.starts_with(kExec))
    return BadInput("give exec: and a command that starts opmeter-agent").WithContext(context);
  std::vector<std::string> command = {Prefix() / "libexec/opmeter/opmeter-agent"};
  if (!place.empty()) command = {"/bin/sh", "-c", std::string(place.substr(kExec.size()))};

  OPMETER_ASSIGN(auto ends, os::MakeSocketPair());
  auto lock = DeferSignals();
  OPMETER_ASSIGN(const int process,
                 os::Spawn(std::move(command), {{0, ends[1].get()}, {1, ends[1].get()}, {2, 2}}));
  auto target = std::make_shared<Target>(std::move(ends[0]), process, place.empty());
  lock.unlock();
  ends[1] = Descriptor();
  // The command is in the background, so a prompt would wait for ever.
  if (os::WaitToRead({target->socket_.get()}, 60s) == 0)
    return BadInput("no agent answered in 60 s; the command must not ask for a password")
        .WithContext(context);
  OPMETER_TRY(target->channel_.ExpectGreeting().WithContext(context));
  OPMETER_ASSIGN(target->machine_, target->Ask(agent::DescribeMachine{}));
  return target;
}

// The end of its input tells the agent to end its workers and remove its files.
Target::Target(Descriptor socket, int process, bool is_local)
    : socket_(std::move(socket)),
      channel_(socket_.get(), socket_.get()),
      end_agent_([stream = socket_.get(), process] {
        os::HangUp(stream);
        os::EndChild(process, 10s);
      }),
      is_local_(is_local) {}

Result<agent::Reply> Target::Exchange(const agent::Request& request, const Listener& listener) {
  for (has_gone_ = has_gone_ || !channel_.Send(request).ok(); !has_gone_;) {
    while (listener.on_wait && !channel_.has_unread() &&
           os::WaitToRead({socket_.get()}, 100ms) == 0)
      listener.on_wait();
    Result<agent::Reply> reply = channel_.Receive<agent::Reply>();
    has_gone_ = !reply.ok();
    if (has_gone_) break;
    const auto* const printed = std::get_if<agent::Printed>(&*reply);
    if (printed == nullptr) return reply;
    if (listener.on_printed) listener.on_printed(printed->text);
  }
  // If a signal has ended the agent, this waits for the signal to end the desk too.
  const auto lock = DeferSignals();
  return Status(Code::kCrashed, Origin::kSystem, "opmeter's agent has gone");
}

Result<std::uint64_t> Target::SendFiles(const Files& files) {
  constexpr std::size_t kPiece = std::size_t{8} << 20;
  std::uint64_t hash = 0;
  for (const auto& [name, bytes] : files) hash = Hash(bytes, Hash(name, hash));
  if (std::ranges::count(sent_, hash) > 0) return hash;
  for (const auto& [name, bytes] : files) {
    for (std::size_t at = 0; at == 0 || at < bytes.size(); at += kPiece)
      OPMETER_TRY(
          Ask(agent::StoreFile{{hash, name}, std::string(bytes.substr(at, kPiece))}).status());
  }
  sent_.push_back(hash);
  return hash;
}

Result<agent::Stored> Target::SendModel(std::string_view bytes) {
  OPMETER_ASSIGN(const std::uint64_t hash, SendFiles({{"model", bytes}}));
  return agent::Stored{hash, "model"};
}

Result<agent::Stored> Target::SendModel(const fs::path& path,
                                        const std::vector<std::string>& parts) {
  const bool is_folder = fs::is_directory(path);
  const fs::path folder = is_folder ? path : path.parent_path();
  std::vector<std::string> names;
  for (const std::string& part : parts) {
    OPMETER_TRY(agent::CheckIsInside(part));
    std::error_code is_no_folder;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(folder / part, is_no_folder)) {
      if (entry.is_regular_file())
        names.push_back(fs::path(part) / entry.path().lexically_relative(folder / part));
    }
    if (fs::is_regular_file(folder / part)) names.push_back(part);
  }
  if (!is_folder) names.push_back(path.filename());
  std::deque<MappedFile> mapped;
  Files files;
  for (const std::string& name : names) {
    OPMETER_ASSIGN(MappedFile file, MappedFile::Open(folder / name).WithContext(name));
    files[fs::path(name).lexically_normal()] = mapped.emplace_back(std::move(file)).bytes();
  }
  OPMETER_ASSIGN(const std::uint64_t hash, SendFiles(files));
  return agent::Stored{hash, is_folder ? "." : names.back()};
}

}  // namespace opmeter
