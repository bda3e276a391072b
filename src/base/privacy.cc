#include "base/privacy.h"

#include <algorithm>
#include <array>

namespace opmeter {
namespace {

bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool IsSecretWord(std::string_view word, bool has_number) {
  // These also count inside a longer word, as in "dbpassword".
  constexpr std::array kAnywhere = {"secret", "password", "passwd", "passphrase", "credential"};
  constexpr std::array kAtTheEnd = {"key",           "keys",          "token",  "auth",
                                    "authorization", "authorisation", "bearer", "cookie",
                                    "pwd",           "license",       "licence"};
  constexpr std::array kWhole = {"pass", "pw", "sig", "jwt", "creds"};
  return std::ranges::any_of(kAnywhere, [&](const char* one) { return Contains(word, one); }) ||
         std::ranges::any_of(kAtTheEnd, [&](const char* one) { return word.ends_with(one); }) ||
         std::ranges::count(kWhole, word) > 0 || (word.ends_with("tokens") && !has_number);
}

bool IsSecretName(std::string_view name, bool has_number) {
  TextBuffer word;
  char before = ' ';
  for (const char c : name) {
    const bool is_letter = IsLower(c) || IsUpper(c);
    if (!is_letter || (IsUpper(c) && IsLower(before))) {
      if (IsSecretWord(word.view(), has_number)) return true;
      word = {};
    }
    const char lower = static_cast<char>(IsUpper(c) ? c - 'A' + 'a' : c);
    if (is_letter) word.Append({&lower, 1});
    before = c;
  }
  return IsSecretWord(word.view(), has_number);
}

// As in a URL's query, a connection string or JSON.
bool HoldsSecretSetting(std::string_view value) {
  for (std::size_t end = 0; (end = value.find_first_of("=:")) != value.npos;
       value = After(value, end + 1)) {
    const std::string_view before = FirstOf(value, end);
    if (IsSecretName(After(before, before.find_last_of("?&;,{/ ") + 1), true)) return true;
  }
  return false;
}

// Drops the prefix if the text has it.
bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Such as "gather.cc:120", if the message starts with that file's path.
std::string_view PlaceIn(std::string_view message) {
  std::string_view word = FirstOf(message, message.find(' '));
  const std::size_t colon = word.rfind(':');
  const std::string_view file = FirstOf(word, colon);
  const bool is_place = colon != std::string_view::npos &&
                        (file.ends_with(".cc") || file.ends_with(".h")) &&
                        After(word, colon + 1).find_first_not_of("0123456789") == word.npos;
  return is_place ? After(word, word.find_last_of("/\\") + 1) : "";
}

}  // namespace

bool IsSecret(std::string_view name, std::string_view value) {
  const std::string_view rest = Contains(value, "://") ? After(value, value.find("://") + 3) : "";
  return IsSecretName(name, value.find_first_not_of("-0123456789") == value.npos) ||
         HoldsSecretSetting(value) || Contains(FirstOf(rest, rest.find('/')), "@");
}

TextBuffer WithoutValues(std::string_view message) {
  // The rest of these messages holds only names, shapes, types and facts about the model's file.
  constexpr std::array kSafeStarts = {"Got invalid dimensions for input", "Invalid rank for input",
                                      "Unexpected input data type", "Load model from",
                                      "Failed to load model"};
  constexpr std::array kPhrases = {"incompatible function arguments",
                                   "incompatible constructor arguments",
                                   "indices element out of data bounds",
                                   "cannot be reshaped to the requested shape",
                                   "Attempting to broadcast an axis",
                                   "Failed to allocate memory",
                                   "Invalid input name",
                                   "Invalid Feed Input Name",
                                   "Invalid output name",
                                   "Missing Input",
                                   "terminate flag",
                                   "Cannot set tensor"};
  constexpr std::string_view kAfterJavaCode = " - message: ";
  if (message.starts_with("Error code - ") && Contains(message, kAfterJavaCode))
    message = After(message, message.find(kAfterJavaCode) + kAfterJavaCode.size());
  Skip(message, "Error in execution: ");
  if (message.empty() ||
      std::ranges::any_of(kSafeStarts, [&](const char* one) { return message.starts_with(one); }))
    return TextBuffer(message);

  TextBuffer kept;
  // A node in an If or a Loop is named after the node that holds it.
  constexpr std::string_view kAfterNode = " Status Message: ";
  while (Contains(message, kAfterNode) &&
         Skip(message, "Non-zero status code returned while running ")) {
    kept.Append("in ").Append(FirstOf(message, message.find(kAfterNode))).Append(": ");
    message = After(message, message.find(kAfterNode) + kAfterNode.size());
  }
  if (!PlaceIn(message).empty()) kept.Append(PlaceIn(message)).Append(": ");
  const auto* const phrase =
      std::ranges::find_if(kPhrases, [&](const char* one) { return Contains(message, one); });
  if (phrase != kPhrases.end()) kept.Append(*phrase).Append(" ");
  return std::move(kept.Append("(the rest may quote an input; OPMETER_ERROR_MESSAGES=1 keeps it)"));
}

}  // namespace opmeter
