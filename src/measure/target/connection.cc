#include "measure/target/connection.h"

#include <sys/wait.h>

#include <array>

#include "base/os_children.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

// The stream need not end with the command: ssh can leave a shared connection behind, which holds
// it.
void PassOnLines(const std::stop_token& stop, int stream, const Connection::Complaint& on_line) {
  constexpr std::size_t kLongestLine = 1024;
  constexpr int kMostLines = 200;
  std::string line;
  int lines = 0;
  std::array<char, 4096> block{};
  for (bool is_last = false; !is_last;) {
    is_last = stop.stop_requested();
    if (os::WaitToRead({stream}, is_last ? 0ms : 100ms) == 0) continue;
    const std::size_t size = os::ReadSome(stream, block);
    is_last |= size == 0;
    for (const char c : std::span(block).first(size)) {
      if (c != '\n' && c != '\r' && line.size() < kLongestLine) line += c;
      if (c != '\n' || line.empty()) continue;
      if (lines < kMostLines) on_line(line);
      lines += lines < kMostLines ? 1 : 0;
      line.clear();
    }
  }
  if (!line.empty()) on_line(line);
}

}  // namespace

Result<std::unique_ptr<Connection>> Connection::Open(const Place& place, Complaint on_complaint) {
  OPMETER_ASSIGN(auto ends, os::MakeSocketPair());
  OPMETER_ASSIGN(auto errors, os::MakePipe());
  const auto lock = DeferSignals();
  // ssh may have to ask for a password, or about a host's key.
  OPMETER_ASSIGN(const int process,
                 os::Spawn(place.command, {.input = ends[1].get(),
                                           .output = ends[1].get(),
                                           .errors = errors[1].get(),
                                           .shares_terminal = place.kind == Place::kSsh}));
  return std::make_unique<Connection>(std::move(ends[0]), std::move(errors[0]), process,
                                      std::move(on_complaint));
}

Connection::Connection(Descriptor socket, Descriptor errors, int process, Complaint on_complaint)
    : socket_(std::move(socket)),
      channel_(socket_.get(), socket_.get()),
      listener_([stream = std::move(errors), on_line = std::move(on_complaint)](
                    const std::stop_token& stop) { PassOnLines(stop, stream.get(), on_line); }),
      end_([this, process] {
        HangUp();
        wait_status_ = os::EndChild(process, is_dead_ ? 200ms : 10s);
      }) {}

std::optional<int> Connection::End() {
  end_ = Cleanup();
  return WIFEXITED(wait_status_) ? std::optional(WEXITSTATUS(wait_status_)) : std::nullopt;
}

void Connection::HangUp() const { os::HangUp(socket_.get()); }

}  // namespace opmeter
