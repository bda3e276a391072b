#include "measure/target/handshake.h"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/crc.hpp>
#include <ranges>

#include "core/io/file.h"
#include "measure/target/agent_files.h"

namespace opmeter {
namespace {

// A shell answers this with its system, and an agent passes over it. The first line break ends
// whatever a login script has printed.
constexpr std::string_view kProbe = "echo; echo opmeter-shell $(uname -s)-$(uname -m)\n";
constexpr std::string_view kShellAnswer = "opmeter-shell ";
constexpr std::string_view kSendAnswer = "opmeter-send";

// It holds no text of the user's. The shell reads the whole of it before it runs any, and the
// agent's bytes follow only when it asks for them, so the shell cannot read ahead into those. The
// folder is the one that the agent keeps models in, and trims. The loop ends the transfer if the
// link goes silent.
constexpr std::string_view kStartAgent = R"sh({{
  mask=$(umask); umask 077
  folder=${{OPMETER_CACHE:-${{XDG_CACHE_HOME:-$HOME/.cache}}/opmeter}}/sent
  case $folder in /*) ;; *) folder=$PWD/$folder ;; esac
  agent=$folder/agent-{hash:016x}
  is_whole() {{ [ -f "$1" ] && [ "$(cksum <"$1")" = "{checksum} {size}" ]; }}
  mkdir -p "$folder" && chmod 700 "$folder" || exit
  if ! is_whole "$agent" || [ ! -x "$agent" ]; then
    draft=$(mktemp "$agent.XXXXXX") || exit
    trap 'rm -f "$draft"' EXIT; trap exit HUP INT PIPE TERM
    echo opmeter-send
    exec 3<&0; head -c {size} <&3 >"$draft" & reader=$!; exec 3<&-
    (idle=0; had=
     while [ $idle -lt {patience} ] && sleep 1 && has=$(wc -c <"$draft"); do
       if [ "$has" = "$had" ]; then idle=$((idle + 1)); else idle=0; had=$has; fi
     done
     [ $idle -lt {patience} ] || kill $reader) >/dev/null 2>&1 &
    wait $reader && is_whole "$draft" && chmod 700 "$draft" && mv -f "$draft" "$agent" || exit
  fi
  umask "$mask"; exec "$agent"
}}
)sh";

// What POSIX's `cksum` prints: a CRC of the bytes, followed by their number with its low byte
// first.
std::uint32_t Checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x04C11DB7, 0, 0xFFFFFFFF, false, false> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  for (std::size_t size = bytes.size(); size > 0; size >>= 8) crc.process_byte(size & 0xFF);
  return crc.checksum();
}

class Handshake {
 public:
  Handshake(Connection& connection, Place::Kind kind, Nanos patience,
            const ProgressReport& progress)
      : connection_(connection),
        channel_(connection.channel()),
        kind_(kind),
        patience_(patience),
        progress_(progress) {}

  Status Run() {
    constexpr int kMostLines = 1000;
    // sshd gives a user this long to type a password.
    constexpr Nanos kTimeToLogIn = std::chrono::minutes(2);
    channel_.SetPatience(kind_ == Place::kCommand ? patience_ : kTimeToLogIn);
    // A command that has ended already may have said why.
    channel_.Write(kProbe);
    for (int lines = 0; lines < kMostLines; ++lines) {
      const std::optional<std::string> line = channel_.ReadLine();
      if (!line) break;
      if (line->starts_with(agent::kAgentGreeting)) return Greet(*line);
      if (line->starts_with(kShellAnswer) && !agent_) {
        OPMETER_TRY(StartAgent(boost::to_lower_copy(line->substr(kShellAnswer.size()))));
      } else if (line == kSendAnswer && agent_) {
        SendAgent(agent_->bytes());
      } else if (!line->empty()) {
        stray_line_ = *line;
      }
    }
    return BadInput(WhyNoAgent());
  }

 private:
  static Status RefuseTerminal(std::string_view line) {
    if (!line.ends_with('\r')) return {};
    return BadInput(
        "the command allocates a terminal, which corrupts binary data; leave out its -t");
  }

  Status Greet(const std::string& line) {
    OPMETER_TRY(RefuseTerminal(line));
    const std::string version = line.substr(agent::kAgentGreeting.size());
    if (version != std::to_string(agent::kProtocolVersion)) {
      return Unsupported(
          fmt::format("its agent speaks version {:.20} of the protocol, but this opmeter speaks "
                      "version {}; replace that agent with an agent that `opmeter doctor` lists, "
                      "or have the command start a shell",
                      version, agent::kProtocolVersion));
    }
    // If the agent has gone, the first request will show that.
    channel_.Write(fmt::format("{}\n", agent::kDeskGreeting));
    return {};
  }

  Status StartAgent(const std::string& system) {
    OPMETER_TRY(RefuseTerminal(system));
    channel_.SetPatience(patience_);
    const auto agents = AgentsToSend();
    if (!agents.contains(system)) {
      return Unsupported(
          fmt::format("it is a {:.40} machine, and this opmeter has agents only for {}; the wheel "
                      "has agents for x86-64 and aarch64 Linux and for Windows, and "
                      "docs/machines.md says how to build an agent",
                      system, fmt::join(std::views::keys(agents), ", ")));
    }
    OPMETER_ASSIGN(MappedFile file, MappedFile::Open(agents.at(system)).WithContext(system));
    const std::string_view bytes = agent_.emplace(std::move(file)).bytes();
    channel_.Write(fmt::format(
        kStartAgent, fmt::arg("hash", Hash(bytes)), fmt::arg("size", bytes.size()),
        fmt::arg("checksum", Checksum(bytes)),
        fmt::arg("patience", std::chrono::ceil<std::chrono::seconds>(patience_).count())));
    return {};
  }

  // If the shell has gone, the next line will show that.
  void SendAgent(std::string_view bytes) {
    constexpr std::size_t kPiece = 65536;
    for (std::size_t at = 0; at < bytes.size() && channel_.Write(bytes.substr(at, kPiece));
         at += kPiece)
      progress_("sending the agent", static_cast<double>(at) / static_cast<double>(bytes.size()));
  }

  std::string WhyNoAgent() const {
    if (channel_.state() == agent::Channel::State::kSilent && agent_)
      return "the link was lost: it went silent while the agent was sent or started";
    if (channel_.state() == agent::Channel::State::kSilent)
      return kind_ == Place::kSsh ? "nothing answered"
                                  : "nothing answered; the command must not ask for a password";
    // This is ssh's status for a failure of its own.
    constexpr int kSshFailed = 255;
    if (kind_ == Place::kSsh && connection_.End() == kSshFailed)
      return agent_ ? "the link was lost while the agent was sent"
                    : "ssh could not connect or log in";
    if (agent_) {
      return "its agent could not be sent or started. The agent needs a working link, 64-bit "
             "glibc, and a few MB in a folder that allows running programs: ~/.cache/opmeter, or "
             "OPMETER_CACHE on that machine";
    }
    if (!stray_line_.empty())
      return fmt::format("the command printed \"{:.200}\" in place of opmeter-agent's greeting",
                         stray_line_);
    return kind_ == Place::kSsh
               ? "ssh could not start `sh` there; for a Windows machine, see docs/machines.md"
               : "the command ended before an agent answered";
  }

  Connection& connection_;
  agent::Channel& channel_;
  Place::Kind kind_;
  Nanos patience_;
  const ProgressReport& progress_;
  std::optional<MappedFile> agent_;  // Once a shell has answered.
  std::string stray_line_;
};

}  // namespace

Status ShakeHands(Connection& connection, Place::Kind kind, Nanos patience,
                  const ProgressReport& progress) {
  return Handshake(connection, kind, patience, progress).Run();
}

}  // namespace opmeter
