#include "measure/target/place.h"

#include <regex>

#include "base/privacy.h"
#include "measure/target/agent_files.h"

namespace opmeter {
namespace {

constexpr std::string_view kSshStart = "ssh://";
constexpr std::string_view kExecStart = "exec:";

Result<Place> ParseSsh(const std::string& text) {
  // ssh's configuration can paste the user and the host into a shell command, so neither may hold
  // what a shell acts on. Neither may look like an option.
  static const std::regex kForm(
      R"(ssh://(?:(\w[\w.+@-]*)@)?(?:(\w[\w.+-]*)|\[([0-9A-Fa-f:.]+(?:%\w+)?)\])(?::(\d{1,5}))?/?)");
  constexpr std::size_t kLongest = 512;
  std::smatch parts;
  if (text.size() > kLongest || !std::regex_match(text, parts, kForm))
    return BadInput("give ssh://[USER@]HOST[:PORT], with no password and no path");
  // The user's settings for a login session would get in the way, or lend that machine more than it
  // needs.
  Place place{Place::kSsh, text, {"ssh", "-T", "-a", "-x"}};
  for (const char* option :
       {"RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no"})
    place.command.insert(place.command.end(), {"-o", option});
  if (parts[1].matched) place.command.insert(place.command.end(), {"-l", parts[1]});
  if (parts[4].matched) place.command.insert(place.command.end(), {"-p", parts[4]});
  // Any login shell can start `sh`, and every other command is sent to the standard input of `sh`.
  place.command.insert(place.command.end(), {"--", parts[2].str() + parts[3].str(), "sh"});
  return place;
}

// A word with a secret setting, and a word after a flag that names a secret, become kMasked.
std::string WithoutSecrets(const std::string& command) {
  static const std::regex kWord(R"((?:[^\s'"]+|'[^']*'?|"[^"]*"?)+)");
  // These are ssh's answers to options such as StrictHostKeyChecking.
  static const std::regex kHarmless(R"(\S+=(yes|no|accept-new))");
  std::string masked;
  std::string last;
  for (std::sregex_iterator match(command.begin(), command.end(), kWord), end; match != end;
       ++match) {
    const std::string word = match->str();
    const bool is_password = masked.ends_with("sshpass -p") ||
                             (last.ends_with("sshpass") && word.starts_with("-p") && word != "-p");
    const bool follows_flag =
        last.starts_with('-') && last.find('=') == last.npos && IsSecret(last, "text");
    const bool has_secret = word.find("sshpass ") != word.npos ||
                            (word.find(' ') != word.npos && IsSecret(word, word)) ||
                            (IsSecret("", word) && !std::regex_match(word, kHarmless));
    masked += match->prefix().str() +
              (is_password || follows_flag || has_secret ? std::string(kMasked) : word);
    last = word;
  }
  return masked;
}

}  // namespace

Result<Place> Place::Parse(std::string_view text) {
  if (text.empty()) return Place{.command = {OwnAgent()}};
  if (text.starts_with(kSshStart)) return ParseSsh(std::string(text));
  if (!text.starts_with(kExecStart))
    return BadInput("give ssh://HOST, or exec: and a command that starts opmeter-agent or a shell");
  const std::string command(text.substr(kExecStart.size()));
  // Matching takes stack in proportion to a word's length.
  constexpr std::size_t kLongest = 4096;
  if (command.size() > kLongest)
    return TooLarge("the command is over 4096 bytes; put it in a script");
  return Place{
      kCommand, std::string(kExecStart) + WithoutSecrets(command), {"/bin/sh", "-c", command}};
}

}  // namespace opmeter
