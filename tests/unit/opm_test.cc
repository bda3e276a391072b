#include "formats/opm/opm.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "profiles.h"
#include "report/json.h"
#include "report/terminal.h"

namespace opmeter::test {
namespace {

using testing::HasSubstr;

std::string Save(const Profile& profile) {
  std::string bytes;
  const Status status = opm::Write({&profile, 1}, [&](std::string_view more) {
    bytes += more;
    return Status();
  });
  EXPECT_TRUE(status.ok());
  return bytes;
}

std::string JsonOf(const Profile& profile) {
  return RenderJson(std::vector{*Summarise(profile, {})});
}

TEST(Opm, AProfileOfSeveralChunksComesBackWhole) {
  std::vector<std::string> events;
  for (int at = 0; at < 90'000; at += 10) {
    events.insert(events.end(), {NodeEvent("not utf-8 \xff", "Sin", at + 2, at % 3),
                                 NodeEvent("if", "If", at + 1, 6), RunEvent(at, 9)});
  }
  const Profile profile = *Parse(FileOf(events));
  const std::string saved = Save(profile);
  const Profile loaded = *Parse(saved);
  EXPECT_EQ(loaded.spans.size(), 18'000);
  EXPECT_EQ(loaded.operators.back().name, "not utf-8 \xff");
  EXPECT_EQ(JsonOf(loaded), JsonOf(profile));
  EXPECT_TRUE(Save(loaded) == saved);
}

TEST(Opm, EveryTruncationIsAnError) {
  const std::string saved = Save(*Parse(Fixture("onnxruntime/failed_midway_1.26.json")));
  for (std::size_t size = 0; size < saved.size(); ++size)
    EXPECT_FALSE(Parse(saved.substr(0, size)).ok()) << size;
}

TEST(Opm, ANewerVersionSaysToUpgrade) {
  std::string unpacked = Fixture("opm/v1.opm");
  unpacked[opm::kMagic.size()] = opm::kVersion + 1;
  EXPECT_THAT(Parse(unpacked).status().message(), HasSubstr("upgrade opmeter"));
}

TEST(OpmProperty, AnyDamageGivesAnErrorOrAProfileThatCanBeShown) {
  const std::string unpacked = Fixture("opm/v1.opm");
  EXPECT_TRUE(rc::check([&] {
    std::string file = unpacked;
    file[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, file.size()))] =
        *rc::gen::arbitrary<char>();
    const Result<Profile> profile = Parse(file);
    if (!profile.ok()) return;
    const Summary summary = *Summarise(*profile, {0, {{Grouping::kOperator, 5}}});
    RC_ASSERT(!RenderText({&summary, 1}, {}).empty());
  }));
}

}  // namespace
}  // namespace opmeter::test
