ptxemu_part_test(report USES ptxemu_report)
