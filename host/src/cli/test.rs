use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{Place, print};
use crate::author::Project;
use crate::author::cases::{Case, Cases, Runner};
use crate::config::Limits;
use crate::sandbox::{Sandbox, Tier};

#[derive(Args)]
pub struct Test {
    /// A plugin project, or a component
    #[arg(default_value = ".", value_name = "PROJECT|FILE")]
    target: PathBuf,
    /// [default: PROJECT/cases.toml, or NAME.cases.toml beside NAME.wasm]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
}

impl Test {
    /// Cases bring their own settings and grants, so no directory's configuration applies.
    pub async fn run(self, _: Place) -> Result<bool> {
        let (component, beside) = match self.target.is_dir() {
            true => (Project::at(&self.target)?.build().await?, self.target.join("cases.toml")),
            false => (self.target.clone(), self.target.with_extension("cases.toml")),
        };
        let path = self.cases.or(Some(beside.clone()).filter(|path| path.exists()));
        let cases = path.as_deref().map(Cases::read).transpose()?.unwrap_or_default();

        let sandbox = Arc::new(Sandbox::new()?);
        let plugin = sandbox.load(&component, Limits::default(), Tier::Optimised).await;
        let examples = Case::examples(
            &plugin.with_context(|| format!("{} doesn't load", component.display()))?.manifest,
        );
        ensure!(
            !examples.is_empty() || !cases.case.is_empty(),
            "there is nothing to run. Write cases in {}",
            beside.display()
        );

        let (runner, mut failed) = (Runner::new(sandbox, &component, &cases)?, 0);
        for case in examples.iter().chain(&cases.case) {
            print(match runner.run(case).await {
                Ok(()) => format!("ok    {}", case.title()),
                Err(error) => {
                    failed += 1;
                    format!(
                        "FAIL  {}\n      {}",
                        case.title(),
                        format!("{error:#}").trim_end().replace('\n', "\n      ")
                    )
                }
            })?;
        }
        print(format!("\n{} passed, {failed} failed", examples.len() + cases.case.len() - failed))?;
        Ok(failed == 0)
    }
}
