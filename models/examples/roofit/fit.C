// A RooFit fit whose likelihood is a network. Clad differentiates the likelihood, and takes the network's share from
// the generated header.
//
//   sofie-gen likelihood_ratio.onnx --grad
//   root -l -b -q fit.C
#include <RooDataSet.h>
#include <RooFitResult.h>
#include <RooFormulaVar.h>
#include <RooMinimizer.h>
#include <RooRealVar.h>
#include <RooWrapperPdf.h>
#include <TRandom3.h>

#include <cmath>
#include <cstdio>
#include <memory>

#include "likelihood_ratio.hxx"

const SOFIE_likelihood_ratio::Session network;

/// p(x | mean, width) / p(x | reference)
double likelihood_ratio(double x, double mean, double width) {
  float features[3] = {static_cast<float>(x), static_cast<float>(mean), static_cast<float>(width)};
  float log_ratio[1] = {};
  doInfer(network, features, log_ratio);
  return std::exp(static_cast<double>(log_ratio[0]));
}

void fit() {
  RooMsgService::instance().setGlobalKillBelow(RooFit::WARNING);
  RooRealVar x("x", "x", -6, 6), mean("mean", "mean", 0, -1, 1), width("width", "width", 1, 0.6, 1.4);
  RooDataSet data("data", "data", x);
  TRandom3 random(1);
  for (int event = 0; event < 2000; ++event) {
    x.setVal(random.Gaus(0.4, 0.8));
    data.add(x);
  }

  // The reference does not depend on the parameters, so the ratio serves as the density, with no integral.
  RooFormulaVar ratio("ratio", "likelihood_ratio(x, mean, width)", {x, mean, width});
  RooWrapperPdf pdf("pdf", "pdf", ratio, /*selfNormalized=*/true);

  // "cpu" takes finite differences, and "codegen" takes exact gradients.
  for (const char* backend : {"cpu", "codegen"}) {
    mean.setVal(0);
    width.setVal(1);
    mean.setError(0.1);
    width.setError(0.1);
    const std::unique_ptr<RooAbsReal> likelihood(pdf.createNLL(data, RooFit::EvalBackend(backend)));
    RooMinimizer minimizer(*likelihood);
    minimizer.setPrintLevel(-1);
    const int status = minimizer.minimize("Minuit2");
    std::printf("%-7s status %d, %d likelihood calls: mean %.3f +- %.3f, width %.3f +- %.3f\n", backend, status,
                minimizer.evalCounter(), mean.getVal(), mean.getError(), width.getVal(), width.getError());
  }
}
