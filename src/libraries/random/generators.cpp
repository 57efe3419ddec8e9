// cuRAND's host API.

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <memory>
#include <numbers>
#include <utility>
#include <variant>
#include <vector>

#include "host/floating_point.hpp"
#include "libraries/random/codes.hpp"
#include "libraries/random/installed.hpp"
#include "libraries/random/sequences.hpp"

namespace ptxemu::libraries::random {
namespace {

enum GeneratorKind { usual = 100, xorwow = 101, philox = 161 };

// A number in (0, 1], of one word or two.
template <class Real>
Real uniform(const std::uint32_t* words) {
  if constexpr (std::is_same_v<Real, float>) {
    return static_cast<float>(words[0]) * 0x1p-32f + 0x1p-33f;
  } else {
    return static_cast<double>(words[0] ^ std::uint64_t{words[1]} << 21) * 0x1p-53 + 0x1p-54;
  }
}

// By Box and Muller.
template <class Real>
std::array<Real, 2> normal_pair(const Words& words) {
  const Real radius = std::sqrt(-2 * std::log(uniform<Real>(words.data())));
  const Real angle = uniform<Real>(&words[sizeof(Real) / 4]) * 2 * std::numbers::pi_v<Real>;
  return {radius * std::sin(angle), radius * std::cos(angle)};
}

// It moves on as work runs, so each launch of a graph gets new numbers.
class Sequence {
 public:
  Sequence(int kind, std::uint64_t seed, std::uint64_t offset) : source_(Philox(seed)), position_(offset) {
    if (kind != philox) source_ = Xorwow(seed, offset);
  }

  template <class T>
  T next_uniform() {
    const Words words =
        std::visit([&](auto& source) { return source.draw(position_, sizeof(T) / 4); }, source_);
    ++position_;
    if constexpr (std::is_integral_v<T>) {
      return words[0];
    } else {
      return uniform<T>(words.data());
    }
  }

  // For xorwow a pair has one position. For Philox each number has its own, so a pair may be cut.
  template <class Real>
  std::array<Real, 2> next_normals() {
    constexpr unsigned words_each = sizeof(Real) / 4;
    if (auto* states = std::get_if<Xorwow>(&source_))
      return normal_pair<Real>(states->draw(position_++, 2 * words_each));
    const auto pair_at = [&](std::uint64_t at) {
      return normal_pair<Real>(std::get<Philox>(source_).draw(at, words_each));
    };
    const std::uint64_t first = std::exchange(position_, position_ + 2);
    return first % 2 == 0 ? pair_at(first) : std::array{pair_at(first - 1)[1], pair_at(first + 1)[0]};
  }

 private:
  std::variant<Philox, Xorwow> source_;
  std::uint64_t position_;
};

struct Generator {
  int kind;
  bool is_on_host;
  driver::Stream* stream = nullptr;
  std::uint64_t seed = 0, offset = 0;
  std::shared_ptr<Sequence> sequence{};  // From the first call after a setting has changed.
  void* installed = nullptr;             // For a kind that we lack, NVIDIA's generator for the host.
};

// Whether the call has gone to that one.
template <class... Arguments>
bool pass_on(const char* name, const Generator& generator, Arguments... arguments) {
  if (generator.installed != nullptr) call_installed(name, "this call", generator.installed, arguments...);
  return generator.installed != nullptr;
}

template <class Job>
void fill_on_device(const char* name, const Generator& generator, void* output, std::size_t count,
                    std::size_t size, Job job) {
  driver::ptxemu_note("cuRAND ran on the host, and was not emulated");
  const driver::HostOperand operand{
      {driver::address_of(output), count > SIZE_MAX / size ? SIZE_MAX : count * size},
      driver::HostOperand::Use::write,
      "output"};
  submit(generator.stream, name, {&operand, 1}, new Job(std::move(job)));
}

// Numbers that have been drawn at the call.
template <class T>
struct Delivery {
  const driver::HostWork* run(std::byte* const* hosts) {
    if (std::exchange(is_done, true))
      driver::ptxemu_tell_of_refusal(
          true, name, "",
          "new numbers for each launch of a graph are implemented only for XORWOW and Philox");
    std::memcpy(hosts[0], numbers.data(), numbers.size() * sizeof(T));
    return nullptr;
  }

  const char* name;
  std::vector<T> numbers;
  bool is_done = false;
};

template <class T, class... Parameters>
void generate_by_installed(const char* name, Generator* handle, T* output, std::size_t count,
                           Parameters... parameters) {
  const Generator& generator = Handles<Generator>::checked(handle);
  if (generator.installed == nullptr) not_implemented("for XORWOW and Philox, this call");
  Delivery<T> delivery{name, std::vector<T>(generator.is_on_host ? 0 : count)};
  pass_on(name, generator, generator.is_on_host ? output : delivery.numbers.data(), count, parameters...);
  if (!delivery.numbers.empty())
    fill_on_device(name, generator, output, count, sizeof(T), std::move(delivery));
}

struct Filling {
  const driver::HostWork* run(std::byte* const* hosts) const {
    const host::DefaultFloatingPoint mode;
    fill(*sequence, hosts[0]);
    return nullptr;
  }

  std::shared_ptr<Sequence> sequence;
  std::function<void(Sequence&, std::byte*)> fill;
};

// Fills `output` with so many values of `next(sequence)`, which together take that many positions.
template <class Next>
void generate(const char* name, Generator& generator, void* output, std::size_t count,
              std::uint64_t positions, Next next) {
  constexpr std::size_t size = sizeof next(*generator.sequence);
  if (count == 0) return;
  if (!generator.sequence)
    generator.sequence = std::make_shared<Sequence>(generator.kind, generator.seed, generator.offset);
  generator.offset += positions;
  Filling filling{generator.sequence, [count, next](Sequence& sequence, std::byte* to) {
                    for (std::size_t index = 0; index < count; ++index) {
                      const auto value = next(sequence);
                      std::memcpy(to + index * size, &value, size);
                    }
                  }};
  if (generator.is_on_host) {
    std::byte* const to = &given(static_cast<std::byte*>(output));
    filling.run(&to);
    return;
  }
  fill_on_device(name, generator, output, count, size, std::move(filling));
}

template <class T>
void generate_uniform(const char* name, Generator* handle, T* output, std::size_t count) {
  if (Handles<Generator>::checked(handle).installed != nullptr)
    return generate_by_installed(name, handle, output, count);
  generate(name, *handle, output, count, count,
           [](Sequence& sequence) { return sequence.next_uniform<T>(); });
}

template <class Real, bool logarithmic>
void generate_normal(const char* name, Generator* handle, Real* output, std::size_t count, Real mean,
                     Real deviation) {
  Generator& generator = Handles<Generator>::checked(handle);
  if (generator.installed != nullptr)
    return generate_by_installed(name, handle, output, count, mean, deviation);
  require(count % 2 == 0, "the count has to be even", Outcome::not_a_multiple);
  generate(name, generator, output, count / 2, generator.kind == philox ? count : count / 2,
           [=](Sequence& sequence) {
             std::array<Real, 2> pair = sequence.next_normals<Real>();
             for (Real& value : pair)
               value = logarithmic ? std::exp(mean + deviation * value) : mean + deviation * value;
             return pair;
           });
}

template <bool is_on_host>
void create_generator(const char*, Generator** handle, int kind) {
  given(handle);
  Generator generator{kind, is_on_host};
  if (kind != usual && kind != xorwow && kind != philox)
    call_installed("curandCreateGeneratorHost",
                   fmt::format("the generator {}, being neither XORWOW nor Philox,", kind),
                   &generator.installed, kind);
  *handle = Handles<Generator>::add(std::move(generator));
}

void destroy_generator(const char* name, Generator* handle) {
  if (handle != nullptr) pass_on(name, Handles<Generator>::checked(handle));
  Handles<Generator>::destroy(handle);
}

template <std::uint64_t Generator::* setting>
void restart_with(const char* name, Generator* handle, std::uint64_t value) {
  if (pass_on(name, Handles<Generator>::checked(handle), value)) return;
  handle->*setting = value;
  handle->sequence.reset();
}

void set_dimensions(const char* name, Generator* handle, unsigned dimensions) {
  require(pass_on(name, Handles<Generator>::checked(handle), dimensions),
          "only a quasirandom generator has dimensions", Outcome::unsupported);
}

template <class... Arguments>
void get_table(const char* name, void** table, Arguments... arguments) {
  call_installed(name, "this call", &given(table), arguments...);
}

void set_generators_stream(const char*, Generator* handle, driver::Stream* stream) {
  Handles<Generator>::checked(handle).stream = stream;
}

void set_ordering(const char* name, Generator* handle, int ordering) {
  constexpr int best = 100, standard = 101, legacy = 103;
  if (pass_on(name, Handles<Generator>::checked(handle), ordering)) return;
  if (ordering != best && ordering != standard && ordering != legacy)
    not_implemented(fmt::format("the ordering {}", ordering));
}

// It only moves forward what the first call would do.
void generate_seeds(const char*, Generator* handle) { Handles<Generator>::checked(handle); }

constexpr int curand_release = 10;
void get_curand_version(const char*, int* version) { given(version) = curand_release * 1000; }
void get_curand_property(const char*, int property, int* value) {
  given(value) = version_part(property, curand_release);
}

template <Name name, auto function>
struct Entry;
template <Name name, class... Parameters, void (*function)(const char*, Parameters...)>
struct Entry<name, function> {
  static int call(Parameters... arguments) {
    return run_entry(codes, name.letters.data(), [&] { function(name.letters.data(), arguments...); });
  }
};

}  // namespace

#define PTXEMU_RANDOM(name, ...) PTXEMU_EXPORT_AS(name, Entry<#name, __VA_ARGS__>::call)
PTXEMU_RANDOM(curandCreateGenerator, create_generator<false>);
PTXEMU_RANDOM(curandCreateGeneratorHost, create_generator<true>);
PTXEMU_RANDOM(curandDestroyGenerator, destroy_generator);
PTXEMU_RANDOM(curandSetPseudoRandomGeneratorSeed, restart_with<&Generator::seed>);
PTXEMU_RANDOM(curandSetGeneratorOffset, restart_with<&Generator::offset>);
PTXEMU_RANDOM(curandSetGeneratorOrdering, set_ordering);
PTXEMU_RANDOM(curandSetStream, set_generators_stream);
PTXEMU_RANDOM(curandGenerateSeeds, generate_seeds);
PTXEMU_RANDOM(curandGenerate, generate_uniform<std::uint32_t>);
PTXEMU_RANDOM(curandGenerateUniform, generate_uniform<float>);
PTXEMU_RANDOM(curandGenerateUniformDouble, generate_uniform<double>);
PTXEMU_RANDOM(curandGenerateNormal, generate_normal<float, false>);
PTXEMU_RANDOM(curandGenerateNormalDouble, generate_normal<double, false>);
PTXEMU_RANDOM(curandGenerateLogNormal, generate_normal<float, true>);
PTXEMU_RANDOM(curandGenerateLogNormalDouble, generate_normal<double, true>);
PTXEMU_RANDOM(curandGenerateLongLong, generate_by_installed<std::uint64_t>);
PTXEMU_RANDOM(curandGeneratePoisson, generate_by_installed<std::uint32_t, double>);
PTXEMU_RANDOM(curandSetQuasiRandomGeneratorDimensions, set_dimensions);
PTXEMU_RANDOM(curandGetDirectionVectors32, get_table<int>);
PTXEMU_RANDOM(curandGetDirectionVectors64, get_table<int>);
PTXEMU_RANDOM(curandGetScrambleConstants32, get_table<>);
PTXEMU_RANDOM(curandGetScrambleConstants64, get_table<>);
PTXEMU_RANDOM(curandGetVersion, get_curand_version);
PTXEMU_RANDOM(curandGetProperty, get_curand_property);

}  // namespace ptxemu::libraries::random
