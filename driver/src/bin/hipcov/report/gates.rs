//! The `--fail-under` options.

use hipcov_report::gate::{Gate, Threshold};
use hipcov_report::model::{Measure, Report};

#[derive(clap::Args)]
#[command(next_help_heading = "Gates (SIDE is device or host; each may be repeated)")]
pub struct Gates {
    /// Exit with 1 if less than N% of lines are covered
    #[arg(long, value_name = "[SIDE=]N")]
    fail_under_lines: Vec<Threshold>,
    /// The same, for each file
    #[arg(long, value_name = "[SIDE=]N")]
    fail_under_file_lines: Vec<Threshold>,
    /// Exit with 1 if less than N% of functions are covered
    #[arg(long, value_name = "[SIDE=]N")]
    fail_under_functions: Vec<Threshold>,
    /// Exit with 1 if less than N% of regions are covered
    #[arg(long, value_name = "[SIDE=]N")]
    fail_under_regions: Vec<Threshold>,
    /// Exit with 1 if less than N% of branch outcomes are covered
    #[arg(long, value_name = "[SIDE=]N")]
    fail_under_branches: Vec<Threshold>,
    /// Exit with 1 if less than N% of MC/DC conditions are covered
    #[arg(long, value_name = "[SIDE=]N")]
    fail_under_mcdc: Vec<Threshold>,
    /// Judge the counts that there are, even if profiles are lost, damaged, stale or partial
    #[arg(long)]
    pub allow_incomplete: bool,
}

impl Gates {
    pub fn failures(&self, report: &Report) -> Vec<String> {
        let options = [
            (&self.fail_under_lines, Measure::Lines, false),
            (&self.fail_under_file_lines, Measure::Lines, true),
            (&self.fail_under_functions, Measure::Functions, false),
            (&self.fail_under_regions, Measure::Regions, false),
            (&self.fail_under_branches, Measure::Branches, false),
            (&self.fail_under_mcdc, Measure::Mcdc, false),
        ];
        let gates = options.iter().flat_map(|&(thresholds, measure, per_file)| {
            thresholds.iter().map(move |&threshold| Gate {
                measure,
                threshold,
                per_file,
            })
        });
        let mut failures: Vec<String> = gates
            .clone()
            .flat_map(|gate| gate.failures(report))
            .collect();
        if gates.count() > 0 && report.is_incomplete() && !self.allow_incomplete {
            failures.push(
                "the data is incomplete, as the warnings say; --allow-incomplete accepts that"
                    .into(),
            );
        }
        failures
    }
}
