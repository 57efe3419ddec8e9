ptxemu_part_test(isa USES ptxemu_isa)
