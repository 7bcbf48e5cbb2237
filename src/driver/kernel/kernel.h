// A specialisation that is launched as a kernel.
#pragma once

#include "driver/kernel/c_form.h"
#include "driver/kernel/race_screen.h"
#include "driver/kernel/variants.h"
#include "driver/specialise.h"

namespace gk {

class KernelSpecialisation : public Specialisation {
 public:
  explicit KernelSpecialisation(front::Program lowered,
                                KernelVariants::Compiler compiler = optimise_and_compile)
      : Specialisation(std::move(lowered)), variants(program.function, std::move(compiler)) {}

  KernelVariants variants;
  // Null for code that the race checker cannot follow.
  std::unique_ptr<RaceScreen> race_screen;
  // The same program with calls to the race checker, once `check = TRUE` has asked for it.
  std::shared_ptr<KernelSpecialisation> instrumented;

  // How foreign code stores an input. Null for a kernel that is compiled from R.
  virtual const CForm* c_form(std::size_t /*input*/) const { return nullptr; }
};

}  // namespace gk
