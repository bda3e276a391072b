#include "base/privacy.h"

#include <gtest/gtest.h>

#include <string>

namespace opmeter {
namespace {

TEST(Privacy, ASecretIsKnownByItsNameOrByAPasswordInItsUrl) {
  for (const char* name : {"model.auth_key", "apiKey", "APIKEY", "session:hf-token", "dbPassword",
                           "client_secret_path", "Authorization", "m.db_pass", "api_tokens"})
    EXPECT_TRUE(IsSecret(name, "x")) << name;
  for (const char* name :
       {"threads", "bypass", "author", "session.intra_op.allow_spinning", "keyframes", ""})
    EXPECT_FALSE(IsSecret(name, "https://host/a@b")) << name;
  EXPECT_FALSE(IsSecret("max_tokens", "128"));
  for (const char* value : {"https://user:word@host/path", "https://host/x?a=1&token=abc",
                            "Name=a;AccountKey=abc", R"({"api_key": "abc"})"})
    EXPECT_TRUE(IsSecret("endpoint", value)) << value;
}

TEST(Privacy, AMessageKeepsItsNodesAndItsPlaceAndNoValue) {
  const std::string kept(
      WithoutValues("Non-zero status code returned while running If node. Name:'if' Status "
                    "Message: Non-zero status code returned while running Gather node. Name:'g' "
                    "Status Message: /src/gather.cc:120 Run() indices element out of data bounds, "
                    "idx=4242")
          .view());
  EXPECT_TRUE(
      kept.starts_with("in If node. Name:'if': in Gather node. Name:'g': gather.cc:120: "
                       "indices element out of data bounds (the rest"))
      << kept;
  EXPECT_EQ(kept.find("4242"), std::string::npos);
}

TEST(Privacy, AValueThatLooksLikeWordingToKeepIsNotKept) {
  for (const char* value : {"/4242.cc:1", "Got invalid dimensions for input 4242",
                            "Non-zero status code returned while running 4242 Status Message: x"})
    EXPECT_EQ(WithoutValues(std::string("Invoked with: ") + value).view().find("4242"),
              std::string::npos);
}

}  // namespace
}  // namespace opmeter
