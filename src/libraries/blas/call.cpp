#include "libraries/blas/call.hpp"

#include <array>
#include <cstring>
#include <memory>

#include "driver/abi/api.hpp"
#include "host/floating_point.hpp"

namespace ptxemu::libraries::blas {
namespace {

using driver::address_of;
using driver::HostOperand;
using driver::HostWork;
using Role = Operand::Role;
using HostResult = std::array<std::byte, sizeof(Number)>;

// Which memory a call touches depends on its scalars and its lists of pointers, and the device may hold
// those. So it has two steps.
class Job {
 public:
  Job(Call call, std::shared_ptr<HostResult> result) : call_(std::move(call)), result_(std::move(result)) {
    for (const auto& [name, at, type] : call_.scalars) {
      if (is_on_device()) {
        first_step.push_back({{address_of(at), size_of(type)}, HostOperand::Use::read, name});
      }
      scalars_.push_back(is_on_device() ? 0 : read_number(static_cast<const std::byte*>(at), type));
    }
    for (const Operand& operand : call_.operands) {
      if (has_list(operand)) {
        first_step.push_back({Layout::vector(Type::i64, call_.batches, 1).bytes(address_of(operand.at), 1),
                              HostOperand::Use::read, operand.name});
      }
    }
  }

  const HostWork* run(std::byte* const* hosts) {
    if (is_on_device()) {
      for (std::size_t index = 0; index < scalars_.size(); ++index)
        scalars_[index] = read_number(*hosts++, call_.scalars[index].type);
    }
    second_step_.clear();
    first_use_.clear();
    for (const Operand& operand : call_.operands) {
      first_use_.push_back(second_step_.size());
      if (!has_list(operand)) {
        add_uses(operand, operand.layout.bytes(address_of(operand.at), call_.batches));
        continue;
      }
      const std::byte* const list = *hosts++;
      for (Count batch = 0; batch < call_.batches; ++batch) {
        Address at{};
        std::memcpy(&at, list + batch * sizeof at, sizeof at);
        add_uses(operand, operand.layout.bytes(at, 1));
      }
    }
    work_ = {call_.name, second_step_.data(), second_step_.size(), compute, nullptr, this};
    return &work_;
  }

  std::vector<HostOperand> first_step;

 private:
  bool is_on_device() const { return call_.handle.pointer_mode != 0; }
  static bool has_list(const Operand& operand) { return operand.is_list && !operand.layout.empty(); }

  bool reads(const Operand& operand) const {
    if (operand.layout.empty()) return false;
    if (operand.role == Role::factor) return scalars_[0] != 0.0;
    if (operand.role == Role::addend) return scalars_[1] != 0.0;
    return operand.role == Role::read || operand.role == Role::updated;
  }
  bool writes(const Operand& operand) const {
    return operand.role == Role::written || operand.role == Role::updated ||
           (operand.role == Role::result && is_on_device());
  }

  void add_uses(const Operand& operand, const ByteRows& rows) {
    if (reads(operand)) second_step_.push_back({rows, HostOperand::Use::read, operand.name});
    if (writes(operand)) second_step_.push_back({rows, HostOperand::Use::write, operand.name});
  }

  std::byte* host_of(std::size_t index, Count batch, std::byte* const* hosts) const {
    const Operand& operand = call_.operands[index];
    if (operand.is_list) return hosts[first_use_[index] + batch * (reads(operand) + writes(operand))];
    const Count step = operand.layout.batch_step * static_cast<Count>(size_of(operand.layout.type));
    return hosts[first_use_[index]] + (step < 0 ? batch + 1 - call_.batches : batch) * step;
  }

  static const HostWork* compute(void* data, std::byte* const* hosts) {
    const Job& job = *static_cast<const Job*>(data);
    const host::DefaultFloatingPoint mode;
    const std::vector<Operand>& operands = job.call_.operands;
    for (Count batch = 0; batch < job.call_.batches; ++batch) {
      std::vector<Dense> matrices;
      for (std::size_t index = 0; index < operands.size(); ++index) {
        Dense& matrix = matrices.emplace_back(operands[index].layout);
        if (job.reads(operands[index])) matrix.load(operands[index].layout, job.host_of(index, batch, hosts));
      }
      job.call_.compute(job.scalars_, matrices);
      for (std::size_t index = 0; index < operands.size(); ++index) {
        if (job.writes(operands[index])) {
          matrices[index].store(operands[index].layout, job.host_of(index, batch, hosts));
        } else if (operands[index].role == Role::result) {
          matrices[index].store(operands[index].layout, job.result_->data());
        }
      }
    }
    return nullptr;
  }

  Call call_;
  std::shared_ptr<HostResult> result_;
  std::vector<Number> scalars_;
  std::vector<HostOperand> second_step_;
  std::vector<std::size_t> first_use_;  // Of each operand, in the second step.
  HostWork work_{};
};

}  // namespace

void submit(Call call) {
  require(call.batches >= 0, "the count of batches is negative");
  for (const Scalar& scalar : call.scalars) require(scalar.at != nullptr, "a scalar's pointer is null");
  for (const Operand& operand : call.operands) size_of(operand.layout.type);
  const Operand last = call.operands.back();
  if (call.batches == 0 || last.layout.empty()) return;
  driver::ptxemu_note("cuBLAS ran on the host, and was not emulated");

  const Handle handle = call.handle;
  const char* const name = call.name;
  const bool answers_host = last.role == Role::result && handle.pointer_mode == 0;
  require(!answers_host || last.at != nullptr, "the result's pointer is null");
  const auto result = std::make_shared<HostResult>();
  auto* const job = new Job(std::move(call), result);
  libraries::submit(handle.stream, name, job->first_step, job);
  if (!answers_host) return;
  require_success(driver::cuStreamSynchronize(handle.stream));
  std::memcpy(const_cast<void*>(last.at), result->data(), size_of(last.layout.type));
}

}  // namespace ptxemu::libraries::blas
