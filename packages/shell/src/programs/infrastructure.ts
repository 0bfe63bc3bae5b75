import type { Program, Programs } from "../base/program.js";

const changes: Program = {
  effect: "infra.change",
  with: { "--dry-run --dryrun --help -help": { effect: "process.run" } },
};
const changing = (names: string, more?: Programs): Program => ({ commands: { [names]: changes, ...more } });

/** Programs that change what runs in a cloud or a cluster. */
export const infrastructure: Programs = {
  "terraform tofu terragrunt": {
    options: { cwd: "-chdir" },
    ...changing("apply destroy import taint untaint force-unlock", {
      state: changing("rm mv push replace-provider"),
      workspace: changing("delete"),
      "run run-all": changing("apply destroy"),
    }),
  },
  "kubectl oc": {
    options: {
      text: "-n --namespace --context --cluster --user -s --server",
      word: "-f --filename --kubeconfig",
    },
    ...changing(
      "apply create delete edit patch replace scale autoscale set label annotate expose run drain cordon uncordon taint",
      {
        rollout: changing("restart undo pause resume"),
        exec: { effect: "code.run", operands: "text" },
        "get describe logs explain diff config": {},
      },
    ),
  },
  helm: {
    options: { text: "-n --namespace --kube-context" },
    ...changing("install upgrade uninstall delete del un rollback", { push: { effect: "package.publish" } }),
  },
  pulumi: {
    options: { cwd: "-C --cwd", text: "-s --stack" },
    ...changing("up update destroy down import", { stack: changing("rm") }),
  },
  minikube: { commands: { kubectl: { model: "bundled" } } },
  helmfile: changing("apply sync destroy delete"),
  argocd: { commands: { app: changing("create sync rollback set delete") } },
  heroku: changing("create destroy rollback *:create *:destroy *:set *:unset *:scale *:reset *:release"),
  "cdk aws-cdk cdktf sam serverless sls sst wrangler fly flyctl kamal vercel netlify netlify-cli firebase firebase-tools":
    changing("deploy destroy delete remove rm publish rollback"),
  vercel: { with: { "--prod": changes } },
  "ansible-playbook": {
    effect: "infra.change",
    options: { text: "-e -l -t -u --extra-vars --limit --tags" },
    with: { "--check -C --syntax-check --help": { effect: "process.run" } },
  },
  "aws gcloud gsutil az doctl eksctl": {
    anywhere: true,
    options: { text: "--region --profile --project --query --output" },
    commands: {
      "list* describe* get* show ls help config auth login start-query start-live-tail start-session": {},
      "create* delete* update* put* terminate* modify* remove* run-instances start* stop* reboot* attach* detach* deregister* set-* add-* deploy destroy resize rm rb mb":
        changes,
      "cp mv sync rsync": {
        model: "bucketCopy",
        options: {
          text: "--exclude --include -x --acl --content-type --cache-control --metadata --storage-class --endpoint-url",
        },
        with: { "--dry-run --dryrun --help": { model: undefined } },
      },
      "upload* change-* authorize-* revoke-* execute-* associate-* disassociate-* register-* enable* disable* restart* restore* reset* replace* rollback* purge* patch scale upgrade":
        changes,
    },
  },
  aws: { commands: { configure: { model: "awsConfigure" } } },
};
