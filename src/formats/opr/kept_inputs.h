#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string_view>
#include <vector>

// The inputs that recorded processes keep, as inputs/MODEL/*.npz in the folder of recordings.
namespace opmeter {

struct KeptInput {
  std::filesystem::path path;
  std::uint64_t bytes = 0;
  std::uint64_t slowest_ns = 0;  // The run's length, if it was its process's slowest.
};

// The kept inputs of the model with this hash, or with an empty hash of all models. `recordings` is
// the folder, or one recording in it.
std::vector<KeptInput> KeptInputsBeside(const std::filesystem::path& recordings,
                                        std::string_view hash);

// Each process keeps its own inputs. This thins them to so many for each model, the slowest run's
// among them, and then to a number of bytes. It never thins the inputs of earlier recordings to
// that count.
class InputThinner {
 public:
  InputThinner() = default;
  InputThinner(std::filesystem::path folder, std::size_t most_for_a_model,
               std::uint64_t most_bytes);

  // Gives the bytes that are left.
  std::uint64_t Thin();
  bool expects_more() const { return most_for_a_model_ > 0; }
  // How many files did not fit in the bytes.
  std::size_t removed() const { return removed_; }

 private:
  std::filesystem::path folder_;
  std::size_t most_for_a_model_ = 0;
  std::uint64_t most_bytes_ = 0;
  std::set<std::filesystem::path> earlier_;
  std::size_t removed_ = 0;
};

}  // namespace opmeter
