#include "suite/running/modules.hpp"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

namespace ptxemu::suite {
namespace {

// All that decides what is loaded, and where its sources are looked for.
using ModuleKey =
    std::tuple<const char*, std::vector<std::filesystem::path>, Recipe, std::string, std::string>;

ModuleKey key_of(const Test& test) {
  const ModuleSpec& module = test.module;
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& file : module.files) {
    std::error_code unknown;
    const std::filesystem::path folder =
        canonical(std::filesystem::current_path() / file.parent_path(), unknown);
    files.push_back(unknown ? file : folder / file.filename());
  }
  return {module.ptx ? module.ptx->bytes().data() : nullptr, std::move(files),
          std::ranges::any_of(module.files, is_cuda_source) ? module.recipe
                                                            : Recipe{.flags = module.recipe.ptxas_options()},
          test.device.gpu, test.device.driver};
}

}  // namespace

Images SharedModule::images() const {
  const ModuleSpec& module = first_.module;
  if (module.ptx) return {{*module.ptx}, first_.file, module.first_line};
  Images images{.ptxas_options = module.recipe.ptxas_options()};
  for (const std::filesystem::path& file : module.files) {
    images.parts.push_back(compiler_.image_of(file, module.recipe, first_.device.gpu));
    images.name += (images.name.empty() ? "" : "+") + image_name(file);
  }
  return images;
}

Workspace SharedModule::workspace_for(const Test& test) {
  return blame(test.module.origin, "", [&] {
    std::unique_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (loaded_) {
      lock.unlock();
      return loaded_->afresh(test.device);
    }
    try {
      const Images read = images();
      const std::filesystem::path& file = first_.module.ptx ? first_.file : first_.module.files.front();
      const std::string_view bytes = read.parts.front().bytes();
      loaded_ = Workspace::load(read, test.device);
      const bool has_the_ptx_lines =
          read.parts.size() == 1 && !is_cuda_source(file) && bytes.find('\0') >= bytes.size() - 1;
      coverage_.emplace(file.parent_path(), has_the_ptx_lines ? file : "");
      return *loaded_;
    } catch (const std::runtime_error&) {
      failure_ = std::current_exception();
      throw;
    }
  });
}

bool SharedModule::needs_all_instructions() {
  const std::scoped_lock lock(mutex_);
  return !has_all_instructions_;
}

void SharedModule::add_coverage(const std::vector<Covered>& instructions, bool all) {
  const std::scoped_lock lock(mutex_);
  coverage_->add(instructions);
  has_all_instructions_ |= all && !instructions.empty();
}

void SharedModule::add_coverage_to(host::Coverage& total) const {
  if (coverage_) total.add(*coverage_);
}

Modules::Modules(std::span<const Test> tests) : modules_(tests.size()) {
  std::map<ModuleKey, std::shared_ptr<SharedModule>> known;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    if (tests[i].mistake) continue;
    std::shared_ptr<SharedModule>& module = known[key_of(tests[i])];
    if (!module) module = std::make_shared<SharedModule>(tests[i], compiler_);
    modules_[i] = module;
  }
}

void Modules::release(std::size_t test) {
  const std::scoped_lock lock(mutex_);
  if (modules_[test].use_count() == 1) modules_[test]->add_coverage_to(coverage_);
  modules_[test].reset();
}

}  // namespace ptxemu::suite
