#include "stot/experiments/settings.h"

#include <gmock/gmock.h>

#include <set>

#include "stot/core/error.h"
#include "stot/experiments/solve_options.h"

namespace stot {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Settings solve_settings() { return find_command("solve").blank_settings(); }

TEST(Settings, TextBecomesTheOptionsType) {
  Settings settings = solve_settings();
  settings.parse("max-samples", "1e8");
  settings.parse("seed", "9007199254740993");
  settings.parse("epsilon", "2");
  settings.parse("unbalanced", "0.5,inf");
  EXPECT_EQ(settings.integer("max_samples"), 100'000'000);
  EXPECT_EQ(settings.integer("seed"), 9007199254740993);
  EXPECT_EQ(settings.real("epsilon"), 2.0);
  EXPECT_THAT(settings.reals("unbalanced"), ::testing::ElementsAre(0.5, INFINITY));
}

TEST(Settings, SizesCountInPowersOf1024) {
  Settings settings = solve_settings();
  for (const char* size : {"1536M", "1.5G", "1.5GiB", "1536 mb", "1572864k", "1610612736"}) {
    settings.parse("memory", size);
    EXPECT_EQ(settings.integer("memory"), Index{1536} << 20) << size;
  }
  for (const char* size : {"", "M", "B", "iB", "-1G", "1X", "1e30G", "nan"}) {
    EXPECT_THROW(settings.parse("memory", size), InputError) << size;
  }
}

TEST(Settings, TypedValuesMustFit) {
  Settings settings = solve_settings();
  EXPECT_THROW(settings.set("seed", "3"), InputError);
  EXPECT_THROW(settings.set("seed", 2.5), InputError);
  EXPECT_THROW(settings.set("seed", true), InputError);
  EXPECT_THROW(settings.set("textbook", Index{1}), InputError);
  EXPECT_THROW(settings.set("epsilon", "0.5"), InputError);
  EXPECT_TRUE(settings.given().empty());
}

TEST(Settings, UnknownNamesGetTheNearest) {
  Settings settings = solve_settings();
  EXPECT_THAT([&] { settings.set("max_pases", 1.0); }, ThrowsMessage<InputError>(HasSubstr("'max_passes'")));
  EXPECT_THAT([&] { settings.set("eps", 1.0); }, ThrowsMessage<InputError>(HasSubstr("'epsilon'")));
}

TEST(Commands, OptionsAreDistinctAndExplained) {
  for (const Command& command : commands()) {
    std::set<std::string> names = {"json", "quiet", "help", "progress", "callback"};
    const Settings settings = command.blank_settings();
    for (const OptionSpec& option : settings.table()) {
      EXPECT_TRUE(names.insert(option.name).second) << command.name << " " << option.name;
      EXPECT_FALSE(option.help.empty()) << command.name << " " << option.name;
    }
  }
}

TEST(Summary, JsonKeepsOrderBitsAndText) {
  Summary summary;
  summary.add("z", 0.1 + 0.2).add("a", "\"\xff").add_optional("none", NAN).add("infinite", INFINITY);
  EXPECT_EQ(to_json(summary),
            "{\n  \"z\": 0.30000000000000004,\n  \"a\": \"\\\"\xef\xbf\xbd\",\n  \"none\": null,\n"
            "  \"infinite\": null\n}\n");
}

}  // namespace
}  // namespace stot
