import { Notifications } from "../push/Notifications";
import { Password } from "./Password";
import { Profile } from "./Profile";
import { SignOut } from "./SignOut";
import { Tokens } from "./Tokens";

export default function Account() {
  return (
    <div className="page stack loose">
      <h1>Account</h1>
      <Notifications />
      <Profile />
      <Password />
      <Tokens />
      <SignOut />
    </div>
  );
}
